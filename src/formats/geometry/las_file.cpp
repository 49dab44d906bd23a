// LAS 1.0 to 1.4, after the ASPRS specification. A LAZ file has the same header.

#include "base/binary.h"
#include "base/file.h"
#include "formats/geometry/cloud_fields.h"
#include "frames/scan_frame.h"

namespace tsdf {
namespace {

/// The least length of a point's record, and where its colour lies, or 0 if it has none.
struct LasFormat {
  size_t record_bytes;
  size_t color_offset;
};

constexpr LasFormat kLasFormats[] = {{20, 0}, {28, 0},  {26, 20}, {34, 28}, {57, 0}, {63, 28},
                                     {30, 0}, {36, 30}, {38, 30}, {59, 0},  {67, 30}};

struct LasHeader {
  uint64_t points_offset = 0;
  size_t format = 0;
  bool is_compressed = false;
  uint64_t record_bytes = 0;
  uint64_t points = 0;
  Double3 scale{};
  Double3 offset{};
};

template <typename Plain>
Plain valueAt(std::span<const uint8_t> bytes, size_t offset) {
  Plain value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

LasHeader readLasHeader(InputFile& file) {
  constexpr uint64_t kOldHeaderBytes = 227;
  constexpr uint64_t kNewHeaderBytes = 375;
  const Bytes bytes = file.read(0, std::min(file.size(), kNewHeaderBytes));
  const auto refuse = [&](const std::string& cause) {
    throw InputError(concat(file.path(), ": ", cause));
  };
  if (const std::string bad_download = describeBadDownload(bytes); !bad_download.empty())
    refuse(bad_download);
  if (bytes.size() < kOldHeaderBytes || !textOf(bytes).starts_with("LASF"))
    refuse("this is no LAS file, or it is cut off. Copy or export it again.");
  const int minor = bytes[25];
  // Compression sets the two highest bits of the format.
  LasHeader header{valueAt<uint32_t>(bytes, 96),
                   bytes[104] & 63U,
                   bytes[104] > 63,
                   valueAt<uint16_t>(bytes, 105),
                   valueAt<uint32_t>(bytes, 107),
                   valueAt<Double3>(bytes, 131),
                   valueAt<Double3>(bytes, 155)};
  if (bytes[24] != 1 || minor > 4 || header.format >= std::size(kLasFormats)) {
    refuse(concat("this is LAS ", int{bytes[24]}, ".", minor, " with point format ", header.format,
                  ". Export it as LAS 1.0 to 1.4."));
  }
  if (minor == 4 && bytes.size() == kNewHeaderBytes && header.points == 0)
    header.points = valueAt<uint64_t>(bytes, 247);
  if (header.record_bytes < kLasFormats[header.format].record_bytes ||
      header.points_offset < kOldHeaderBytes ||
      !std::isnormal(header.scale.x * header.scale.y * header.scale.z) ||
      !std::isfinite(sumOfMagnitudes(header.offset)))
    refuse("the header is damaged. Copy or export the file again.");
  if (header.points > kMaxScanPoints) {
    refuse(concat("the cloud has ", countText(header.points, "point"), ", and the limit is ",
                  groupedText(kMaxScanPoints), ". Split it with `pdal tile`."));
  }
  return header;
}

void forEachLasPoint(InputFile& file, const LasHeader& header, const LazFormat::Visitor& visit) {
  const uint64_t points_at_once = (1 << 22) / header.record_bytes;
  const size_t color_offset = kLasFormats[header.format].color_offset;
  const int withheld_bit = header.format < 6 ? 128 : 4;
  for (uint64_t first = 0; first < header.points; first += points_at_once) {
    const Bytes records =
        file.read(header.points_offset + first * header.record_bytes,
                  std::min(points_at_once, header.points - first) * header.record_bytes);
    for (size_t at = 0; at < records.size(); at += header.record_bytes) {
      visit({valueAt<Int3>(records, at),
             valueAt<std::array<uint16_t, 3>>(records, at + color_offset),
             (records[at + 15] & withheld_bit) != 0});
    }
  }
}

}  // namespace

void readLas(const Path& path, Cloud& cloud) {
  InputFile file(path);
  const LasHeader las = readLasHeader(file);
  const bool has_color = kLasFormats[las.format].color_offset > 0;
  CloudHeader header{0, {{"x", 'F', 8}, {"y", 'F', 8}, {"z", 'F', 8}}, false, {}};
  if (has_color)
    header.fields.insert(header.fields.end(), {{"r", 'U', 2}, {"g", 'U', 2}, {"b", 'U', 2}});
  CloudColumns columns = wantedColumns(header);
  std::vector<std::vector<double>*> in_order;
  in_order.reserve(header.fields.size());
  for (const CloudField& field : header.fields) in_order.push_back(&columns[field.name]);

  const auto take = [&](const LazFormat::Point& point) {
    // The specification has a withheld point count as deleted.
    if (point.is_withheld) return;
    ++header.points;
    in_order[0]->push_back(point.steps.x * las.scale.x + las.offset.x);
    in_order[1]->push_back(point.steps.y * las.scale.y + las.offset.y);
    in_order[2]->push_back(point.steps.z * las.scale.z + las.offset.z);
    for (size_t channel = 0; has_color && channel < 3; ++channel)
      in_order[3 + channel]->push_back(point.color[channel]);
  };
  if (las.is_compressed) {
    lazFormat().forEachPoint(path, las.points, take);
  } else {
    forEachLasPoint(file, las, take);
  }
  requirePoints(header, toText(path));
  cloud = cloudOfColumns(header, columns, false);
}

}  // namespace tsdf
