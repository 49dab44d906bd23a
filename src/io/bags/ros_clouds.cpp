#include "io/bags/ros_messages.h"

#include "io/geometry/cloud_header.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {
namespace {

struct PointRows {
  uint64_t height = 0;
  uint64_t width = 0;
  bool big_endian = false;
  uint64_t point_bytes = 0;
  uint64_t row_bytes = 0;
  std::span<const uint8_t> bytes;
};

template <typename Number>
void readColumn(const PointRows& rows, uint64_t offset, std::vector<double>& column) {
  column.resize(rows.height * rows.width);
  double* value = column.data();
  for (uint64_t y = 0; y < rows.height; ++y) {
    const uint8_t* first = rows.bytes.data() + y * rows.row_bytes + offset;
    for (uint64_t x = 0; x < rows.width; ++x)
      *value++ =
          static_cast<double>(numberAt<Number>(first + x * rows.point_bytes, rows.big_endian));
  }
}

struct FieldType {
  char kind;
  uint64_t bytes;
  void (*read)(const PointRows&, uint64_t, std::vector<double>&);
};

/// PointField numbers its types from 1.
constexpr FieldType kFieldTypes[] = {{'I', 1, readColumn<int8_t>},  {'U', 1, readColumn<uint8_t>},
                                     {'I', 2, readColumn<int16_t>}, {'U', 2, readColumn<uint16_t>},
                                     {'I', 4, readColumn<int32_t>}, {'U', 4, readColumn<uint32_t>},
                                     {'F', 4, readColumn<float>},   {'F', 8, readColumn<double>},
                                     {'I', 8, readColumn<int64_t>}, {'U', 8, readColumn<uint64_t>}};

}  // namespace

void readRosCloud(MessageReader& in, Cloud& cloud) {
  PointRows rows;
  rows.height = in.get<uint32_t>();
  rows.width = in.get<uint32_t>();
  CloudHeader header;
  header.points = rows.height * rows.width;
  std::map<std::string, std::pair<uint64_t, const FieldType*>> offsets_and_types;
  for (auto left = in.get<uint32_t>(); left > 0; --left) {
    const std::string name = lowerCase(in.getText());
    const auto offset = in.get<uint32_t>();
    const auto type_number = in.get<uint8_t>();
    in.get<uint32_t>();  // Of a field with several numbers, only the first is used.
    if (type_number < 1 || type_number > std::size(kFieldTypes)) continue;
    const FieldType& type = kFieldTypes[type_number - 1];
    header.fields.push_back({name, type.kind, type.bytes});
    offsets_and_types.try_emplace(name, offset, &type);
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
  for (auto& [name, column] : columns) {
    const auto [offset, type] = offsets_and_types.at(name);
    if (offset + type->bytes > rows.point_bytes) in.fail();
    const bool is_packed_color = type->bytes == 4 && (name == "rgb" || name == "rgba");
    (is_packed_color ? readColumn<uint32_t> : type->read)(rows, offset, column);
  }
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
