#include "io/layouts/capture.h"

#include <set>

#include "base/binary.h"
#include "io/datasets/camera_file.h"
#include "io/datasets/pairing.h"
#include "io/image/image_file.h"
#include "io/text/heading.h"
#include "io/text/text_file.h"

namespace tsdf {
namespace {

/// A photo of 48 megapixels has a tenth of this, and so has the metadata of an hour's capture.
constexpr uint64_t kMostCaptureFileBytes = uint64_t{256} << 20;

/// Returns the folder, with no slash at its end, and the file's own name.
std::pair<std::string, std::string> splitAtLastSlash(const std::string& name) {
  const size_t slash = name.rfind('/');
  if (slash == std::string::npos) return {"", name};
  return {name.substr(0, slash), name.substr(slash + 1)};
}

}  // namespace

bool Capture::open(const Path& path, const std::function<bool(const std::string&)>& is_mark) {
  root_ = path_ = path;
  if (std::error_code error; std::filesystem::is_directory(path, error)) {
    const Folder folder(path);
    const auto is_marked = [&](const Path& entry) {
      return is_mark(lowerCase(toText(entry.filename())));
    };
    return std::ranges::any_of(folder.folders(), is_marked) ||
           std::ranges::any_of(folder.filesEnding({""}), is_marked);
  }
  if (!isAmong(extensionOf(path), ".zip .r3d")) return false;
  zip_ = zipArchives().open(path);
  std::set<std::string> prefixes;
  for (const std::string& name : zip_->names()) {
    if (name.starts_with("__MACOSX/")) continue;
    for (size_t first = 0, end = 0; end != std::string::npos; first = end + 1) {
      end = name.find('/', first);
      if (is_mark(lowerCase(name.substr(first, end - first))))
        prefixes.insert(name.substr(0, first));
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

const Capture::Files& Capture::filesIn(const std::string& folder) {
  const auto [entry, is_new] = folders_.try_emplace(folder);
  Files& files = entry->second;
  if (!is_new) return files;
  if (!zip_) {
    for (const Path& file :
         Folder(folder.empty() ? root_ : Folder(root_).find(folder)).filesEnding({""}))
      files.emplace(lowerCase(toText(file.filename())), file);
    return files;
  }
  for (const std::string& member : zip_->names()) {
    if (!member.starts_with(prefix_)) continue;
    const std::string inner = member.substr(prefix_.size());
    const auto [its_folder, name] = splitAtLastSlash(lowerCase(inner));
    if (its_folder == folder && !name.starts_with('.'))
      files.emplace(name, root_ / tsdf::pathOf(inner).relative_path());
  }
  return files;
}

std::vector<Path> Capture::list(const std::string& folder, std::string_view start, Names ends) {
  const Files& files = filesIn(folder);
  std::vector<std::string> names;
  for (const auto& file : files) {
    const auto ends_it = [&](std::string_view end) { return file.first.ends_with(end); };
    if (file.first.starts_with(start) && std::ranges::any_of(ends, ends_it))
      names.push_back(file.first);
  }
  std::ranges::stable_sort(names, naturallyBefore);
  std::vector<Path> listed;
  listed.reserve(names.size());
  for (const std::string& name : names) listed.push_back(files.at(name));
  return listed;
}

Path Capture::find(const std::string& name, Names ends) {
  const auto [folder, start] = splitAtLastSlash(lowerCase(name));
  const Files& files = filesIn(folder);
  for (const std::string_view end : ends) {
    if (const auto found = files.find(concat(start, end)); found != files.end())
      return found->second;
  }
  return {};
}

Path Capture::pathOf(const std::string& name) {
  const Path found = find(name);
  return found.empty() ? root_ / tsdf::pathOf(name) : found;
}

std::optional<std::string> Capture::memberOf(const Path& file) const {
  const std::u8string name = file.lexically_relative(root_).generic_u8string();
  if (!zip_ || name.empty() || name.starts_with(u8"..")) return std::nullopt;
  return prefix_ + std::string(name.begin(), name.end());
}

std::string Capture::contentOf(const Path& file) const {
  const std::optional<std::string> member = memberOf(file);
  return member ? zip_->read(*member, kMostCaptureFileBytes)
                : std::string(textOf(readFile(file, kMostCaptureFileBytes)));
}

void Capture::readJson(const Path& file, const std::function<void(const Json&)>& use) const {
  parseJson(normalizeText(contentOf(file), toText(file)), toText(file), use);
}

void Capture::read(const Path& file, ImageRole role, Image& image) const {
  if (!memberOf(file)) return FrameFiles::read(file, role, image);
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
  dataset.has_confidence_levels = true;
  if (!options.confidence) settleLackOfConfidence(dataset, options);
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
