#include "io/datasets/companions.h"

#include <algorithm>
#include <set>

#include "io/datasets/camera_file.h"
#include "io/datasets/omissions.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// A file pairs with a frame within this time, which is a little over one frame at 30 Hz.
constexpr double kMaxDelayS = 0.04;
/// Stamps that are farther apart than this are taken to be from two clocks.
constexpr double kLongestDelayS = 0.25;

std::vector<std::optional<double>> timesInFrameNames(const Dataset& dataset) {
  std::vector<Path> names(dataset.frames.size());
  std::ranges::transform(dataset.frames, names.begin(), &FrameSource::file);
  return timesInFileNames(names);
}

std::vector<Path> pairByTime(const Dataset& dataset, const std::vector<Path>& files) {
  TimedFiles timed;
  const auto times_s = timesInFileNames(files);
  for (size_t i = 0; i < files.size(); ++i) {
    if (const std::optional<double> time_s = times_s[i]) timed.emplace(*time_s, files[i]);
  }
  if (timed.empty()) return {};
  std::vector<Path> paired;
  for (const std::optional<double>& time_s : timesInFrameNames(dataset))
    paired.push_back(time_s ? nearestInTime(timed, *time_s, kMaxDelayS).path : Path());
  return paired;
}

/// Gives each frame the delay of its photo, where the names of both have times.
void setColorDelays(Dataset& dataset, const std::vector<Path>& photos) {
  std::map<Path, std::optional<double>> photo_times_s;
  const auto times_s = timesInFileNames(photos);
  for (size_t i = 0; i < photos.size(); ++i) photo_times_s[photos[i]] = times_s[i];
  const auto frame_times_s = timesInFrameNames(dataset);
  for (size_t i = 0; i < frame_times_s.size(); ++i) {
    FrameSource& frame = dataset.frames[i];
    const double delay_s =
        photo_times_s[frame.color].value_or(NAN) - frame_times_s[i].value_or(NAN);
    frame.color_delay_s = std::fabs(delay_s) <= kLongestDelayS ? delay_s : 0;
  }
}

/// A key that several files share pairs none of them.
template <typename KeyOf>
std::vector<Path> pairByKey(const Dataset& dataset, const std::vector<Path>& files, KeyOf key_of) {
  std::map<decltype(key_of(Path())), Path> by_key;
  for (const Path& file : files) {
    const auto [entry, is_new] = by_key.emplace(key_of(file), file);
    if (!is_new) entry->second.clear();
  }
  by_key.erase(key_of(Path()));
  std::vector<Path> paired;
  paired.reserve(dataset.frames.size());
  for (const FrameSource& frame : dataset.frames) paired.push_back(by_key[key_of(frame.file)]);
  return paired;
}

/// "a.jpg.geometric.bin" and "a.png" are both "a".
std::string bareName(const Path& file) {
  const std::string name = lowerCase(toText(file.filename()));
  return name.substr(0, name.find('.'));
}

size_t countFound(const std::vector<Path>& paired) {
  return paired.size() - static_cast<size_t>(std::ranges::count(paired, Path()));
}

/// The file with the intrinsics of all frames, or an empty path if the files are each for one
/// frame.
Path sharedCameraFile(const std::vector<Path>& files) {
  if (std::ranges::any_of(files, [](const Path& file) { return numberInName(file).has_value(); }))
    return {};
  if (files.size() == 1) return files[0];
  const auto found = std::ranges::find_if(files, [](const Path& file) {
    const std::string name = bareName(file);
    return name == "depth" || name == "intrinsic_depth" || name == "intrinsics_depth" ||
           name == "depth_intrinsic" || name == "depth_intrinsics";
  });
  return found != files.end() ? *found : Path();
}

}  // namespace

std::vector<Path> depthImagesIn(const Folder& folder) {
  return folder.filesEnding({".png", ".pgm", ".tif", ".tiff", ".exr", ".pfm", ".npy"});
}

std::vector<Path> imagesIn(const Folder& folder) {
  return folder.filesEnding({".png", ".jpg", ".jpeg", ".ppm", ".pgm", ".bmp", ".webp", ".tif",
                             ".tiff", ".exr", ".pfm", ".npy"});
}

void addFrames(Dataset& dataset, const std::vector<Path>& depth_images, const Camera& camera) {
  const auto times_s = timesInFileNames(depth_images);
  for (size_t i = 0; i < depth_images.size(); ++i) {
    FrameSource& frame = dataset.frames.emplace_back();
    frame.file = depth_images[i];
    frame.time_s = times_s[i];
    frame.camera = camera;
  }
}

std::vector<Path> pairFiles(const Dataset& dataset, const std::vector<Path>& files) {
  std::vector<Path> paired = pairByTime(dataset, files);
  if (countFound(paired) > 0) return paired;
  paired = pairByKey(dataset, files, bareName);
  if (std::vector<Path> by_number = pairByKey(dataset, files, numberInName);
      countFound(by_number) > countFound(paired)) {
    paired = std::move(by_number);
  }
  // Equally long lists pair in order if nothing matched, or if their numbers differ by a constant.
  if (countFound(paired) < files.size() && files.size() == paired.size()) {
    std::set<uint64_t> offsets;
    for (size_t i = 0; i < files.size(); ++i)
      offsets.insert(numberInName(files[i]).value_or(i) -
                     numberInName(dataset.frames[i].file).value_or(i));
    if (countFound(paired) == 0 || offsets.size() == 1) return files;
  }
  if (countFound(paired) > 0 || paired.empty()) return paired;
  throw InputError(concat(files[0].parent_path(), ": its ", countText(files.size(), "file"),
                          ", such as ", files[0].filename(), ", do not pair with the ",
                          countText(paired.size(), "depth image"), ", such as ",
                          dataset.frames[0].file.filename(), ". Give them the same names."));
}

void attachColors(Dataset& dataset, const std::vector<Path>& files) {
  if (files.empty()) return;
  const std::vector<Path> paired = pairFiles(dataset, files);
  for (size_t i = 0; i < paired.size(); ++i) dataset.frames[i].color = paired[i];
  setColorDelays(dataset, files);
  dataset.notes.push_back(concat("colour for ", countText(countFound(paired), "frame"), " from ",
                                 files[0].parent_path()));
  noteUnusedFiles(dataset, files, paired, "photo");
}

void attachUsualColors(Dataset& dataset, const Folder& root, const DatasetOptions& options) {
  if (options.color || options.no_color) return;
  attachColors(dataset, imagesIn(Folder(root.find({"color", "colour", "rgb", "image", "images"}))));
}

void attachToEach(Dataset& dataset, const Path& folder, Path FrameSource::* role) {
  if (folder.empty()) return;
  // One image, such as a mask of the robot's own body, serves all frames.
  const bool is_shared = std::filesystem::is_regular_file(folder);
  const std::vector<Path> files =
      is_shared ? std::vector(dataset.frames.size(), folder) : imagesIn(Folder(folder));
  if (files.empty())
    throw InputError(concat(folder, ": there are no images here. Check the path."));
  const std::vector<Path> paired = is_shared ? files : pairFiles(dataset, files);
  for (size_t i = 0; i < paired.size(); ++i) {
    FrameSource& frame = dataset.frames[i];
    // A missing image gets a path too, so it fails like any file, and only if its frame is chosen.
    frame.*role = paired[i].empty() ? folder / frame.file.filename() : paired[i];
  }
  dataset.notes.push_back(
      concat(role == &FrameSource::mask ? "masks" : "confidence", " from ", folder));
  noteUnusedFiles(dataset, files, role);
}

void attachOwnConfidence(Dataset& dataset, const Path& folder, const DatasetOptions& options) {
  const std::vector<Path> files = imagesIn(Folder(folder));
  if (files.empty() || options.confidence) return;
  const std::vector<Path> paired = pairFiles(dataset, files);
  for (size_t i = 0; i < paired.size(); ++i) dataset.frames[i].confidence = paired[i];
  dataset.notes.push_back(concat("confidence from ", folder));
  noteUnusedFiles(dataset, files, &FrameSource::confidence);
  settleLackOfConfidence(dataset, options);
}

void attachCameras(Dataset& dataset, const Path& folder, const DatasetOptions& options,
                   CameraGaps gaps) {
  std::vector<Path> files = Folder(folder).filesEnding({".txt", ".csv", ".json", ".pincam"});
  if (files.empty()) files = Folder(folder).filesEnding({".npy"});
  if (files.empty()) {
    throw InputError(concat(folder, ": the folder holds no intrinsics files (*.txt). ",
                            describeContent(folder)));
  }
  if (const Path file = sharedCameraFile(files); !file.empty()) {
    const Camera camera = readCamera(file);
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
    dataset.notes.push_back(concat("intrinsics from ", file));
    return;
  }
  const std::vector<Path> paired = pairFiles(dataset, files);
  for (size_t i = 0; i < paired.size(); ++i) {
    FrameSource& frame = dataset.frames[i];
    if (paired[i].empty() && gaps == CameraGaps::kSkipFrame) {
      frame.skip_reason = "no intrinsics file has its time";
      continue;
    }
    try {
      if (paired[i].empty())
        throw InputError(concat(frame.file, ": ", folder, " has no intrinsics for it. Add them."));
      frame.camera = readCamera(paired[i]);
    } catch (const InputError& error) {
      rejectFrame(frame, error.message(), options);
    }
  }
  dataset.notes.push_back(concat("intrinsics for each frame from ", folder));
}

void rejectFrame(FrameSource& frame, const Message& message, const DatasetOptions& options) {
  if (!options.skip_bad_frames) throw InputError(message);
  frame.skip_reason = message;
}

}  // namespace tsdf
