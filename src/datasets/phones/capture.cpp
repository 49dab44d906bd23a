#include "datasets/phones/capture.h"

#include "base/binary.h"
#include "datasets/camera_file.h"
#include "datasets/pairing.h"
#include "formats/image/image_file.h"
#include "formats/text/heading.h"
#include "formats/text/text_file.h"

namespace tsdf {

bool Capture::open(const Path& path, const std::function<bool(const std::string&)>& is_mark) {
  root_ = path_ = path;
  if (std::error_code error; std::filesystem::is_directory(path, error)) {
    const Folder folder(path);
    const auto is_marked = [&](const Path& entry) { return is_mark(toText(entry.filename())); };
    return std::ranges::any_of(folder.folders(), is_marked) ||
           std::ranges::any_of(folder.filesEnding({""}), is_marked);
  }
  if (!isAmong(extensionOf(path), ".zip .r3d")) return false;
  zip_ = zipArchives().open(path);
  std::set<std::string> prefixes;
  for (const std::string& name : zip_->names()) {
    if (name.starts_with("__MACOSX/")) continue;
    zipped_.insert(name);
    for (size_t first = 0, end = 0; end != std::string::npos; first = end + 1) {
      end = name.find('/', first);
      if (is_mark(name.substr(first, end - first))) prefixes.insert(name.substr(0, first));
    }
  }
  if (prefixes.empty()) return false;
  prefix_ = *prefixes.begin();
  if (!prefixes.rbegin()->starts_with(prefix_)) {
    throw InputError(concat(path, ": it holds several captures, such as ", prefix_, " and ",
                            *prefixes.rbegin(), ". Unpack it, and name one."));
  }
  root_ = path / tsdf::pathOf(prefix_).relative_path();
  return true;
}

std::vector<std::string> Capture::list(const std::string& folder, std::string_view start,
                                       std::string_view end) const {
  std::vector<std::string> names;
  for (const Path& file : Folder(pathOf(folder)).filesEnding({""}))
    names.push_back(toText(file.filename()));
  const std::string inside = prefix_ + folder + (folder.empty() ? "" : "/");
  for (const std::string& name : zipped_) {
    if (name.starts_with(inside) && name.find('/', inside.size()) == std::string::npos)
      names.push_back(name.substr(inside.size()));
  }
  std::erase_if(names, [&](const std::string& name) {
    return name.starts_with('.') || !name.starts_with(start) || !name.ends_with(end);
  });
  std::ranges::stable_sort(names, naturallyBefore);
  return names;
}

bool Capture::has(const std::string& name) const {
  std::error_code error;
  return zip_ ? zipped_.contains(prefix_ + name)
              : std::filesystem::is_regular_file(pathOf(name), error);
}

std::string Capture::contentOf(const Path& file) const {
  const std::u8string name = file.lexically_relative(root_).generic_u8string();
  if (!zip_ || name.empty() || name.starts_with(u8".."))
    return std::string(textOf(readFile(file, kMaxTextBytes)));
  return zip_->read(prefix_ + std::string(name.begin(), name.end()));
}

void Capture::readJson(const std::string& name, const std::function<void(const Json&)>& use) const {
  const std::string where = toText(pathOf(name));
  parseJson(normalizeText(contentOf(pathOf(name)), where), where, use);
}

void Capture::read(const Path& file, ImageRole role, Image& image) const {
  if (!zip_) return FrameFiles::read(file, role, image);
  decodeImageFile(tsdf::bytesOf(contentOf(file)), toText(file), role, image);
}

std::vector<Path> Capture::containers() const {
  return zip_ ? std::vector{path_} : std::vector<Path>();
}

void setPhonePose(FrameSource& frame, const ListedPose& pose, const DatasetOptions& options) {
  if (!options.poses) setPose(frame, applyPoseOptions(pose, options));
}

Dataset finishCapture(Dataset dataset, std::shared_ptr<const Capture> capture,
                      const DatasetOptions& options) {
  dataset.files = std::move(capture);
  // A file of poses has the axes that it would have with any other dataset.
  if (!options.poses) dataset.mounting.axes = CameraAxes::kOpenGl;
  if (options.poses) pairWithPoseFile(dataset, {}, {}, options);
  const Camera given =
      options.intrinsics ? chooseCamera(options, {}, std::nullopt, dataset) : Camera{};
  for (FrameSource& frame : dataset.frames) {
    if (options.intrinsics) frame.camera = given;
    if (options.no_color || options.color) frame.color.clear();
  }
  return dataset;
}

}  // namespace tsdf
