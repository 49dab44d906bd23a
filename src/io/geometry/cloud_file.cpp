#include "io/geometry/cloud_file.h"

#include <algorithm>

#include "base/binary.h"
#include "base/file.h"
#include "io/geometry/cloud_header.h"
#include "io/module_loader.h"
#include "io/text/heading.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {
namespace {

Bytes readCloudBytes(const Path& path, uint64_t most_point_bytes) {
  Bytes bytes = readFile(path, kMaxScanPoints * most_point_bytes);
  if (const std::string bad_download = describeBadDownload(bytes); !bad_download.empty())
    throw InputError(concat(path, ": ", bad_download));
  return bytes;
}

Cloud readPcd(const Path& path) {
  Bytes bytes = readCloudBytes(path, 128);
  CloudHeader header = checkPcd(textOf(bytes), toText(path));
  requirePoints(header, toText(path));
  CloudColumns columns = wantedColumns(header);
  if (header.rows) readColumns(header, *header.rows, columns);
  bytes = Bytes();
  // PCL is slow to load, so it gets only what is compressed.
  std::string fault = header.is_text || header.rows ? "" : cloudFormats().readPcd(path, columns);
  for (CloudField& field : header.fields) {
    if (header.is_text && columns.contains(field.name))
      columns[field.name] = std::move(field.text_values);
  }
  for (const auto& [name, values] : columns) {
    if (fault.empty() && values.size() != header.points)
      fault =
          concat("it has ", values.size(), " values of ", name, " for ", header.points, " points");
  }
  if (!fault.empty()) {
    throw InputError(concat(path, ": the data after the header is damaged or cut off (", fault,
                            "). Copy it again, or export the cloud again."));
  }
  return cloudOfColumns(header, columns, true);
}

/// KITTI has x, y, z and reflectance. nuScenes, whose names end in .pcd.bin, adds the ring.
Cloud readBareScan(std::span<const uint8_t> bytes, const Path& path) {
  const size_t record_bytes = extensionOf(path.stem()) == ".pcd" ? 20 : 16;
  const auto refuse = [&](const std::string& cause) {
    throw InputError(concat(path, ": the file is cut off, or is not a scan of ", record_bytes / 4,
                            " floats a point: ", cause, ". Copy it again, or convert it to PCD."));
  };
  if (bytes.size() % record_bytes != 0)
    refuse(concat("its size is no multiple of ", record_bytes, " bytes"));
  Cloud cloud;
  cloud.points.resize(bytes.size() / record_bytes);
  size_t negative = 0;
  for (size_t i = 0; i < cloud.points.size(); ++i) {
    float numbers[4];
    std::memcpy(numbers, &bytes[i * record_bytes], sizeof numbers);
    cloud.points[i] = {numbers[0], numbers[1], numbers[2]};
    negative += numbers[3] < 0 ? 1 : 0;
  }
  if (20 * negative > cloud.points.size()) refuse("the fourth, a reflectance, is often negative");
  return cloud;
}

}  // namespace

bool isCloudFile(const Path& path) {
  const std::string extension = extensionOf(path);
  return isAmong(extension, ".pcd .ply .bin .las .laz .xyz .xyzn .xyzrgb .pts");
}

void readCloud(const Path& path, Cloud& cloud, Array<Triangle>* triangles) {
  if (isAmong(extensionOf(path), ".las .laz")) return readLas(path, cloud);
  if (isAmong(extensionOf(path), ".xyz .xyzn .xyzrgb .pts")) return readTextCloud(path, cloud);
  if (extensionOf(path) == ".pcd") {
    cloud = readPcd(path);
  } else if (extensionOf(path) == ".bin") {
    cloud = readBareScan(readCloudBytes(path, 16), path);
  } else {
    cloud = decodePly(textOf(readCloudBytes(path, 128)), toText(path), triangles);
  }
}

}  // namespace tsdf
