// Depth images in a folder, with poses and intrinsics beside them or given as options. Redwood and
// Open3D datasets are such folders with a .log of poses and a usual camera.

#include <algorithm>

#include "io/image/image_file.h"
#include "io/layouts/layouts.h"
#include "io/text/json.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

constexpr Camera kPrimeSense{{525, 525, 319.5, 239.5}, 640, 480};

bool nameHas(const Path& file, Names words) {
  const std::string name = lowerCase(toText(file.filename()));
  return std::ranges::any_of(
      words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

std::vector<Path> named(std::vector<Path> files, Names words) {
  std::erase_if(files, [&](const Path& file) { return !nameHas(file, words); });
  return files;
}

/// The content decides, since a program's messages are called .log too.
bool isPoseLog(const Path& file) {
  if (extensionOf(file) != ".log") return false;
  try {
    const Table table(file);
    return table.rows().size() >= 5 && table.numbers(table.rows()[0]).size() == 3;
  } catch (const InputError&) {
    return false;
  }
}

bool isPoseFile(const Path& file) {
  return nameHas(file, {"pose", "traj", "groundtruth", "odom"}) || isPoseLog(file);
}

/// Arrays of poses or intrinsics may lie among arrays of depth.
bool isCameraArray(const Path& file) {
  return extensionOf(file) == ".npy" && !nameHas(file, {"depth"}) &&
         (nameHas(file, {"pose", "traj", "intrinsic"}) || lowerCase(toText(file.stem())) == "k");
}

Path findPoses(const Folder& root, const DatasetOptions& options) {
  if (options.poses) return *options.poses;
  std::vector<Path> found = root.filesEnding({".txt", ".csv", ".log", ".json", ".tum"});
  std::erase_if(found, [](const Path& file) { return !isPoseFile(file); });
  if (const Path folder = root.find({"pose", "poses"}); !folder.empty()) found.push_back(folder);
  if (found.empty()) found = named(root.filesEnding({".npy"}), {"poses", "traj"});
  return theOnly(found, "pose files", "poses");
}

Path findIntrinsics(const Folder& root, const DatasetOptions& options) {
  if (options.intrinsics) return {};
  std::vector<Path> found =
      named(root.filesEnding({".txt", ".csv", ".json"}), {"intrinsic", "camera", "calib"});
  std::erase_if(found, isPoseFile);
  if (const Path short_name = root.find("k.txt"); !short_name.empty()) found.push_back(short_name);
  if (const Path array = root.find({"intrinsics.npy", "intrinsic.npy", "k.npy"});
      found.empty() && !array.empty() && root.find({"intrinsic", "intrinsics"}).empty())
    return array;
  return theOnly(found, "intrinsics files", "intrinsics");
}

/// The folder of intrinsics files, if neither an option nor a file beside it gives them.
Path findIntrinsicsFolder(const Folder& root, const DatasetOptions& options) {
  if (options.intrinsics || !findIntrinsics(root, options).empty()) return {};
  return root.find({"intrinsic", "intrinsics"});
}

Folder depthFolder(const Folder& root) {
  return Folder(root.find({"depth", "depths", "depth_images", "depth_maps"}));
}

/// Integers that need more than 16 bits are decoded to floats too. Only such an image is decoded
/// again, to learn what its file holds.
bool holdsFloats(const Image& image, const Path& file) {
  if (image.type() != ChannelType::kFloat32) return false;
  const std::span values(image.data<float>(), image.pixels());
  const auto is_whole = [](float value) { return value < 0x1p31F && value == std::floor(value); };
  return !std::ranges::all_of(values, is_whole) || std::ranges::max(values) <= UINT16_MAX ||
         !holdsIntegerDepth(file);
}

/// Floats come from renderers and networks, in the poses' own unit, which need not be the metre.
void chooseUnits(Dataset& dataset, const DatasetOptions& options) {
  bool holds_floats = false;
  for (const FrameSource& frame : dataset.frames) {
    if (extensionOf(frame.file) == ".png") break;
    try {
      Image image;
      options.cache->read(*dataset.files, frame.file, ImageRole::kDepth, CacheUse::kKeep, image);
      holds_floats = holdsFloats(image, frame.file);
      break;
    } catch (const InputError&) {
      if (!options.skip_bad_frames) throw;
    }
  }
  if (holds_floats) {
    dataset.units_per_m = 1;
    dataset.default_voxel_m = 0;
  }
  if (options.depth_scale) return;
  dataset.notes.emplace_back(dataset.units_per_m == 1
                                 ? "depth taken to be in the poses' unit (see --depth-scale)"
                                 : "depth taken to be in millimetres (see --depth-scale)");
}

void requireComplete(const Path& path, const std::vector<Path>& images, bool has_poses,
                     bool has_intrinsics) {
  for (const Path& file : images) {
    if (extensionOf(file) == extensionOf(images[0])) continue;
    throw InputError(concat(file.parent_path(), ": it holds images of two kinds, such as ",
                            images[0].filename(), " and ", file.filename(),
                            ". Move away those that are not the depth to fuse."));
  }
  const bool lacks_poses = !has_poses && images.size() > 1;
  if (!lacks_poses && has_intrinsics) return;

  const Message poses("poses (pass {poses FILE}, or {track} to find them)");
  const Message intrinsics("intrinsics (pass {intrinsics FILE} or fx,fy,cx,cy)");
  throw InputError(Message(path, ": there are no ",
                           has_intrinsics ? poses
                           : lacks_poses  ? Message(poses, " and no ", intrinsics)
                                          : intrinsics,
                           " for its ", countText(images.size(), "depth image"), ". ",
                           describeContent(path)));
}

/// Open3D's RealSense recorder keeps the depth scale with the intrinsics.
void takeDepthScale(const Path& intrinsics, Dataset& dataset) {
  if (extensionOf(intrinsics) != ".json") return;
  double scale = 0;
  readJson(intrinsics, [&](const Json& json) {
    if (const Json* found = findKey(json, "depth_scale")) scale = found->get<double>();
  });
  if (scale < 1) return;
  dataset.units_per_m = scale;
  dataset.notes.push_back(concat("depth scale ", dataset.units_per_m, " from ", intrinsics));
}

/// Open3D's trajectory JSON has a camera with each pose.
bool takeCamerasOfPoses(const Path& poses, Dataset& dataset) {
  if (extensionOf(poses) != ".json") return false;
  bool has_all = true;
  readJson(poses, [&](const Json& json) {
    const Json& views = json.at("parameters");
    for (size_t i = 0; i < dataset.frames.size() && has_all; ++i) {
      const size_t view = views.size() == dataset.frames.size()
                              ? i
                              : numberInName(dataset.frames[i].file).value_or(i);
      has_all = view < views.size();
      if (has_all)
        dataset.frames[i].camera =
            cameraOf(views.at(view).at("intrinsic"), concat(poses, ": parameters[", view, "]"));
    }
  });
  if (has_all) dataset.notes.push_back(concat("intrinsics for each frame from ", poses));
  return has_all;
}

}  // namespace

std::optional<Dataset> readRedwood(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  const std::vector<Path> images = depthFolder(root).filesEnding({".png"});
  if (images.empty()) return std::nullopt;
  const Path poses = findPoses(root, options);
  // Other poses may replace the log, and the camera is then still the usual one.
  const bool has_log = std::ranges::any_of(root.filesEnding({".log"}), isPoseLog);
  if (extensionOf(poses) != ".log" && extensionOf(poses) != ".json" && !(options.poses && has_log))
    return std::nullopt;

  Dataset dataset;
  addFrames(dataset, images, {});
  pairWithPoses(dataset, readTrajectory(poses), options);
  const bool has_cameras = !options.intrinsics && takeCamerasOfPoses(poses, dataset);
  if (const Path cameras = has_cameras ? Path() : findIntrinsicsFolder(root, options);
      !cameras.empty()) {
    attachCameras(dataset, cameras, options);
  } else if (!has_cameras) {
    const Camera camera =
        chooseCamera(options, findIntrinsics(root, options), kPrimeSense, dataset);
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
    takeDepthScale(findIntrinsics(root, options), dataset);
  }
  attachUsualColors(dataset, root, options);
  return dataset;
}

std::optional<Dataset> readDepthFolder(const Path& path, const DatasetOptions& options) {
  const Folder root(path);
  std::vector<Path> images = depthImagesIn(depthFolder(root));
  std::vector<Path> colors;
  if (images.empty()) {
    images = named(depthImagesIn(root), {"depth"});
    if (!images.empty()) colors = named(imagesIn(root), {"color", "colour", "rgb"});
    if (images.empty()) images = depthImagesIn(root);
    std::erase_if(images, isCameraArray);
    // Pictures may lie beside clouds, and a mesh beside depth images.
    const bool has_clouds =
        !root.filesEnding({".pcd", ".ply", ".bin"}).empty() || !root.find("scans").empty();
    if (images.empty() || (has_clouds && !options.intrinsics &&
                           root.find({"intrinsics.txt", "camera-intrinsics.txt"}).empty())) {
      return std::nullopt;
    }
  }
  const Path poses = findPoses(root, options);
  const Path intrinsics = findIntrinsics(root, options);
  const Path cameras = findIntrinsicsFolder(root, options);
  requireComplete(path, images, !poses.empty() || options.track,
                  options.intrinsics || !intrinsics.empty() || !cameras.empty());

  Dataset dataset;
  addFrames(dataset, images,
            cameras.empty() ? chooseCamera(options, intrinsics, std::nullopt, dataset) : Camera{});
  if (!cameras.empty()) attachCameras(dataset, cameras, options);
  chooseUnits(dataset, options);
  takeDepthScale(intrinsics, dataset);
  if (!poses.empty() || options.track) pairWithPoseFile(dataset, poses, {}, options);
  if (colors.empty() || colors == images) {
    attachUsualColors(dataset, root, options);
  } else if (!options.color && !options.no_color) {
    std::erase_if(colors, [](const Path& file) { return nameHas(file, {"depth"}); });
    attachColors(dataset, colors);
  }
  return dataset;
}

}  // namespace tsdf
