#include "io/layouts/layouts.h"

#include "base/file.h"
#include "io/datasets/folder.h"
#include "io/text/heading.h"

namespace tsdf {
namespace {

struct OtherFormat {
  std::string_view extensions;
  std::string_view name;
  std::string_view cure;
};

constexpr OtherFormat kOtherFormats[] = {
    {".e57", "an E57 scan", "Save it as PLY with CloudCompare, or run `pdal translate IN OUT.las`"},
    {".ptx", "a PTX scan", "Save it as PLY with CloudCompare"},
    {".sens", "a ScanNet stream", "Export it with ScanNet's SensReader"},
    {".mkv", "a Matroska video",
     "If an Azure Kinect recorded it, export it with Open3D's azure_kinect_mkv_reader.py"},
    {".svo .svo2", "a ZED recording", "Export its depth with the ZED SDK's SVO export sample"},

    {".pcap", "a capture of a sensor's packets",
     "Export its scans as PCD with the maker's tool, such as ouster-cli or VeloView"},
    {".zip .tar .tgz .gz .7z", "an archive", "Unpack it"},
};

}  // namespace

std::string describeOtherFormat(const Path& path) {
  std::error_code error;
  const std::vector<Path> files = std::filesystem::is_directory(path, error)
                                      ? Folder(path).filesEnding({""})
                                      : std::vector{path};
  for (const OtherFormat& format : kOtherFormats) {
    for (const Path& file : files) {
      if (!isAmong(extensionOf(file), format.extensions)) continue;
      return concat(file.filename(), " is ", format.name, ", which tsdf_fuse does not read. ",
                    format.cure, ".");
    }
  }
  return "";
}

}  // namespace tsdf
