#include "io/geometry/las_header.h"

#include <cmath>
#include <map>

#include "base/binary.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {
namespace {

/// The least length of a point's record, and where its colour lies, or 0 if it has none.
struct LasFormat {
  size_t record_bytes;
  size_t color_offset;
};

constexpr LasFormat kLasFormats[] = {{20, 0}, {28, 0},  {26, 20}, {34, 28}, {57, 0}, {63, 28},
                                     {30, 0}, {36, 30}, {38, 30}, {59, 0},  {67, 30}};
/// The header's least length, by the minor version.
constexpr uint64_t kLasHeaderBytes[] = {227, 227, 227, 235, 375};

/// The variable length records that matter here, by their numbers.
using LasRecords = std::map<uint16_t, Bytes>;
constexpr uint16_t kWktRecord = 2112;
constexpr uint16_t kLaszipRecord = 22204;
constexpr uint16_t kGeoKeysRecord = 34735;
constexpr uint16_t kGeoDoublesRecord = 34736;

[[noreturn]] void refuseLasHeader(const InputFile& file) {
  throw InputError(concat(file.path(), ": the header is damaged. Copy or export the file again."));
}

/// A record starts with 2 spare bytes, 16 of its owner's name, 2 of its number, its length, and 32
/// of a description. The length has 16 bits before the points, and 64 after them.
template <typename Length>
void readLasRecords(InputFile& file, uint64_t at, uint64_t end, uint32_t count,
                    LasRecords& records) {
  constexpr uint64_t kStartBytes = 52 + sizeof(Length);
  constexpr uint64_t kMostBytes = 1 << 20;
  for (; count > 0 && at + kStartBytes <= end; --count) {
    const Bytes start = file.read(at, kStartBytes);
    const auto number = valueAt<uint16_t>(start, 18);
    const auto length = uint64_t{valueAt<Length>(start, 20)};
    at += kStartBytes;
    if (length > end - at) refuseLasHeader(file);
    const std::string_view owner = textOf(start).substr(2, 16);
    if (owner.starts_with("LASF_Projection") || owner.starts_with("laszip encoded")) {
      if (length > kMostBytes) refuseLasHeader(file);
      records[number] = file.read(at, length);
    }
    at += length;
  }
}

/// A bit of the header says which description counts. Writers often leave it unset, or give both.
SurveyUnits unitsOfLas(LasRecords& records, bool prefers_wkt, const std::string& where) {
  const SurveyUnits by_wkt = unitsOfWkt(textOf(records[kWktRecord]));
  if (prefers_wkt && by_wkt.isStated()) return by_wkt;
  SurveyUnits units = unitsOfGeoKeys(records[kGeoKeysRecord], records[kGeoDoublesRecord], where);
  if (!units.isStated()) {
    units.horizontal_m = by_wkt.horizontal_m;
    units.is_geographic = by_wkt.is_geographic;
  }
  if (!units.vertical_m) units.vertical_m = by_wkt.vertical_m;
  return units;
}

/// Finds where the points end, and takes the units and the size of chunks from the records.
void takeLasRecords(InputFile& file, std::span<const uint8_t> bytes, int minor, LasHeader& header) {
  LasRecords records;
  readLasRecords<uint16_t>(file, valueAt<uint16_t>(bytes, 94), header.points_start,
                           valueAt<uint32_t>(bytes, 100), records);
  header.points_end = file.size();
  const uint64_t waveforms = minor >= 3 ? valueAt<uint64_t>(bytes, 227) : 0;
  if (waveforms >= header.points_start) header.points_end = std::min(header.points_end, waveforms);
  const uint64_t extended = minor >= 4 ? valueAt<uint64_t>(bytes, 235) : 0;
  if (extended >= header.points_start && valueAt<uint32_t>(bytes, 243) > 0) {
    // This read refuses a file that ends before its records, which may hold the units.
    file.read(extended, 60);
    header.points_end = std::min(header.points_end, extended);
    readLasRecords<uint64_t>(file, extended, file.size(), valueAt<uint32_t>(bytes, 243), records);
  }
  constexpr uint8_t kWktBit = 16;
  header.units = unitsOfLas(records, (bytes[6] & kWktBit) != 0, toText(file.path()));
  // LASzip's compressors 2 and 3 work in chunks.
  if (const Bytes& laszip = records[kLaszipRecord]; laszip.size() >= 16 && laszip[0] >= 2) {
    const auto chunk_points = valueAt<uint32_t>(laszip, 12);
    header.chunk_points = chunk_points == UINT32_MAX ? 0 : chunk_points;
  }
}

}  // namespace

LasHeader readLasHeader(InputFile& file) {
  const Bytes bytes = file.read(0, std::min(file.size(), kLasHeaderBytes[4]));
  const auto refuse = [&](const std::string& cause) {
    throw InputError(concat(file.path(), ": ", cause));
  };
  if (const std::string bad_download = describeBadDownload(bytes); !bad_download.empty())
    refuse(bad_download);
  if (bytes.size() < kLasHeaderBytes[0] || !textOf(bytes).starts_with("LASF"))
    refuse("this is no LAS file, or it is cut off. Copy or export it again.");
  int minor = bytes[25];
  // Compression sets the two highest bits of the format.
  LasHeader header{.format = bytes[104] & 63U,
                   .record_bytes = valueAt<uint16_t>(bytes, 105),
                   .points = valueAt<uint32_t>(bytes, 107),
                   .points_start = valueAt<uint32_t>(bytes, 96),
                   .is_compressed = bytes[104] > 63,
                   .scale = valueAt<Double3>(bytes, 131),
                   .offset = valueAt<Double3>(bytes, 155)};
  if (bytes[24] != 1 || minor > 4 || header.format >= std::size(kLasFormats)) {
    refuse(concat("this is LAS ", int{bytes[24]}, ".", minor, " with point format ", header.format,
                  ". Export it as LAS 1.0 to 1.4."));
  }
  if (header.record_bytes < kLasFormats[header.format].record_bytes ||
      header.points_start < kLasHeaderBytes[0] ||
      !std::isnormal(header.scale.x * header.scale.y * header.scale.z) ||
      !std::isfinite(sumOfMagnitudes(header.offset)))
    refuseLasHeader(file);
  // This read refuses a file that ends before its points.
  file.read(header.points_start, 0);
  // Some writers name a later version than their header's length allows.
  const uint64_t header_bytes =
      std::min<uint64_t>(valueAt<uint16_t>(bytes, 94), header.points_start);
  while (minor > 0 && header_bytes < kLasHeaderBytes[minor]) --minor;
  if (minor == 4 && header.points == 0) header.points = valueAt<uint64_t>(bytes, 247);
  if (header.points > kMaxScanPoints) {
    refuse(concat("the cloud has ", countText(header.points, "point"), ", and the limit is ",
                  groupedText(kMaxScanPoints), ". Split it with `pdal tile`."));
  }
  header.color_offset = kLasFormats[header.format].color_offset;
  takeLasRecords(file, bytes, minor, header);
  return header;
}

}  // namespace tsdf
