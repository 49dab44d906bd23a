#include "io/bags/ros_messages.h"

#include "io/geometry/cloud_header.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {
namespace {

/// The kind and the bytes of each of PointField's types, which it numbers from 1.
constexpr std::pair<char, uint64_t> kFieldTypes[] = {{'I', 1}, {'U', 1}, {'I', 2}, {'U', 2},
                                                     {'I', 4}, {'U', 4}, {'F', 4}, {'F', 8},
                                                     {'I', 8}, {'U', 8}};

}  // namespace

void readRosCloud(MessageReader& in, Cloud& cloud) {
  PointRows rows;
  rows.height = in.get<uint32_t>();
  rows.width = in.get<uint32_t>();
  CloudHeader header;
  header.points = rows.height * rows.width;
  for (auto left = in.get<uint32_t>(); left > 0; --left) {
    const std::string name = lowerCase(in.getText());
    const auto offset = in.get<uint32_t>();
    const auto type_number = in.get<uint8_t>();
    in.get<uint32_t>();  // Of a field with several numbers, only the first is used.
    if (type_number < 1 || type_number > std::size(kFieldTypes)) continue;
    const auto [kind, bytes] = kFieldTypes[type_number - 1];
    header.fields.push_back({.name = name, .kind = kind, .bytes = bytes, .offset = offset});
  }
  rows.big_endian = in.get<uint8_t>() != 0;
  rows.point_bytes = in.get<uint32_t>();
  rows.row_bytes = in.get<uint32_t>();
  rows.bytes = in.getBytes();
  if (header.points == 0) throw EmptyCloud(in.where() + ": the cloud has no points.");
  requirePoints(header, in.where());
  if (header.points > std::min(rows.bytes.size(), kMaxScanPoints) ||
      rows.point_bytes > rows.bytes.size() / header.points)
    in.fail();
  // Many writers leave the row's length unset, or set it to the whole cloud's.
  if (rows.row_bytes < rows.width * rows.point_bytes ||
      rows.row_bytes > rows.bytes.size() / rows.height)
    rows.row_bytes = rows.width * rows.point_bytes;

  CloudColumns columns = wantedColumns(header);
  if (!readColumns(header, rows, columns)) in.fail();
  cloud = cloudOfColumns(header, columns, true);
}

bool isLivoxCloud(std::string_view type) {
  return type.starts_with("livox") && type.ends_with("/CustomMsg");
}

void readLivoxCloud(MessageReader& in, Cloud& cloud) {
  in.get<uint64_t>();  // The first point's time, which the header has too.
  in.get<uint32_t>();  // The count of points, which their list has too.
  in.skip(4);          // The sensor's number, and three spare bytes.
  const auto count = in.get<uint32_t>();
  if (count == 0) throw EmptyCloud(in.where() + ": the cloud has no points.");
  if (count > kMaxScanPoints) in.fail();
  cloud = {};
  for (uint32_t i = 0; i < count; ++i) {
    cloud.times.push_back(in.get<uint32_t>() / 1e9);
    cloud.points.push_back({in.get<float>(), in.get<float>(), in.get<float>()});
    in.skip(3);  // The reflectivity, the tag and the laser's number.
  }
}

}  // namespace tsdf
