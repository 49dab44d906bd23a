#include "formats/module_loader.h"

#include "formats/cloud_formats.h"
#include "formats/video_codecs.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

template <typename Module>
const Module& load(std::string_view name, std::string_view library, std::string_view option) {
  const std::string file = concat("tsdf_", name, ".module");
  const Path folder = platform::codeFolder();
  for (const Path& path : {folder / file, folder / TSDF_INSTALLED_MODULES / file}) {
    if (std::error_code error; !std::filesystem::exists(path, error)) continue;
    const auto entry =
        reinterpret_cast<decltype(&tsdfModule)>(platform::loadFunction(path, "tsdfModule"));
    return *static_cast<const Module*>(entry());
  }
  throw ResourceError(concat("this file format needs ", library, ", but ", file, " is not in ",
                             folder, ". Build with -D", option,
                             "=ON, and keep that file beside the program."));
}

}  // namespace

const ImageCodecs& imageCodecs() {
  static const auto& module = load<ImageCodecs>("opencv", "OpenCV", "TSDF_USE_OPENCV");
  return module;
}

const VideoCodecs& videoCodecs() {
  static const auto& module = load<VideoCodecs>("video", "OpenCV's videoio", "TSDF_USE_OPENCV");
  return module;
}

const ZipArchives& zipArchives() {
  static const auto& module = load<ZipArchives>("zip", "libzip", "TSDF_USE_ZIP");
  return module;
}

const CloudFormats& cloudFormats() {
  static const auto& module = load<CloudFormats>("pcl", "PCL", "TSDF_USE_PCL");
  return module;
}

const VtkFormats& vtkFormats() {
  static const auto& module = load<VtkFormats>("vtk", "VTK", "TSDF_USE_VTK");
  return module;
}

}  // namespace tsdf
