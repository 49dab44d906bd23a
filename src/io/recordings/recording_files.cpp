#include "io/recordings/recording.h"

#include "io/bags/bag_file.h"
#include "io/datasets/folder.h"
#include "io/text/text_file.h"
#include "io/text/yaml.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

std::vector<Path> filesInMetadata(const Path& metadata) {
  const std::string text = readText(metadata);
  if (text.find("rosbag2_bagfile_information") == std::string::npos) return {};
  std::vector<std::string> names;
  try {
    names = parseYaml(text, metadata)["rosbag2_bagfile_information"]["relative_file_paths"]
                .as<std::vector<std::string>>();
  } catch (const YAML::Exception& error) {
    throw InputError(concat(metadata, ": its relative_file_paths cannot be read: ", error.msg,
                            ". Remove the file, or run `ros2 bag reindex`."));
  }
  std::vector<Path> files;
  for (const std::string& name : names) {
    // Early versions put the folder's own name first.
    files.push_back(metadata.parent_path() / pathOf(name).filename());
    if (std::error_code error; !std::filesystem::exists(files.back(), error)) {
      throw InputError(concat(files.back(),
                              ": metadata.yaml lists this part, but it is missing. Copy it, or "
                              "name the parts to fuse."));
    }
  }
  return files;
}

}  // namespace

std::vector<Path> filesOfRecording(const Path& path) {
  if (std::error_code error; !std::filesystem::is_directory(path, error))
    return isBagPath(path) ? std::vector{path} : std::vector<Path>();
  const Folder folder(path);
  if (const Path metadata = folder.find("metadata.yaml"); !metadata.empty()) {
    if (std::vector<Path> files = filesInMetadata(metadata); !files.empty()) return files;
  }
  std::vector<Path> files = folder.filesEnding({""});
  std::erase_if(files, [](const Path& file) { return !isBagPath(file); });
  for (size_t i = 0; i < files.size() && files.size() > 1; ++i) {
    if (toText(files[i].filename()).find(concat("_", i, ".")) != std::string::npos) continue;
    throw InputError(concat(path, ": it holds several recordings, such as ", files[0].filename(),
                            " and ", files[1].filename(), ". Name the ones to fuse."));
  }
  return files;
}

}  // namespace tsdf
