#include "io/module_loader.h"

#include <mutex>

#include "tsdf/errors.h"
#include "tsdf/pipeline.h"

namespace tsdf {
namespace {

/// A user's program names the folder while its globals are made, perhaps before those of this file.
struct NamedFolder {
  std::mutex mutex;
  Path path;

  static NamedFolder& get() {
    static NamedFolder folder;
    return folder;
  }
};

const Interface* load(std::string_view name, std::string_view library, std::string_view option) {
  const std::string file = concat("tsdf_", name, ".module");
  const Path folder = platform::codeFolder();
  std::vector<Path> paths{folder / file, folder / TSDF_INSTALLED_MODULES / file};
  const std::scoped_lock lock(NamedFolder::get().mutex);
  if (const Path& named = NamedFolder::get().path; !named.empty()) paths.push_back(named / file);
  for (const Path& path : paths) {
    if (std::error_code error; !std::filesystem::exists(path, error)) continue;
    const auto entry =
        reinterpret_cast<decltype(&tsdfModule)>(platform::loadFunction(path, "tsdfModule"));
    return entry();
  }
  throw ResourceError(concat("this file format needs ", library, ", but ", file, " is not in ",
                             folder, ". Build with -DTSDF_USE_", option,
                             "=ON, and keep that file beside the program."));
}

/// Loads the module on the first call.
template <typename Module>
const Module& loaded(std::string_view name, std::string_view library, std::string_view option) {
  static const auto* module = static_cast<const Module*>(load(name, library, option));
  return *module;
}

}  // namespace

void useModulesIn(const Path& folder) {
  const std::scoped_lock lock(NamedFolder::get().mutex);
  NamedFolder::get().path = folder;
}

const ImageCodecs& imageCodecs() { return loaded<ImageCodecs>("opencv", "OpenCV", "OPENCV"); }

const ExrFormat& exrFormat() { return loaded<ExrFormat>("exr", "OpenEXR", "OPENEXR"); }

const VideoCodecs& videoCodecs() { return loaded<VideoCodecs>("video", "FFmpeg", "FFMPEG"); }

const ZipArchives& zipArchives() { return loaded<ZipArchives>("zip", "libzip", "ZIP"); }

const CloudFormats& cloudFormats() { return loaded<CloudFormats>("pcl", "PCL", "PCL"); }

const VtkFormats& vtkFormats() { return loaded<VtkFormats>("vtk", "VTK", "VTK"); }

const BagLibraries& bagLibraries() {
  return loaded<BagLibraries>("bag", "SQLite, LZ4 and bzip2", "BAGS");
}

const LazFormat& lazFormat() { return loaded<LazFormat>("laz", "LASzip", "LASZIP"); }

}  // namespace tsdf
