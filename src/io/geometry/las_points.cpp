#include "io/geometry/las_header.h"

#include <algorithm>

#include "tsdf/errors.h"

namespace tsdf {
namespace {

constexpr uint64_t kLasPieceBytes = 1 << 22;

bool isAllZeros(std::span<const uint8_t> bytes) {
  return std::ranges::all_of(bytes, [](uint8_t byte) { return byte == 0; });
}

/// Counts the runs of zeros in a sequence of bytes or records.
struct ZeroRuns {
  void take(bool is_zero) {
    length = is_zero ? length + 1 : 0;
    count += length == 1 ? 1 : 0;
    longest = std::max(longest, length);
  }

  uint64_t length = 0;
  uint64_t longest = 0;
  uint64_t count = 0;
};

[[noreturn]] void refuseZeros(const InputFile& file, const std::string& what) {
  throw InputError(concat(file.path(), ": the file is damaged: ", what,
                          " all zeros, as after a copy that did not finish. Copy or download it "
                          "again."));
}

[[noreturn]] void refuseCount(const InputFile& file, const LasHeader& header,
                              const std::string& found) {
  throw InputError(concat(file.path(), ": the header counts ", countText(header.points, "point"),
                          ", but the file holds ", found,
                          ", as when its writer did not finish. Export it again, or correct the "
                          "count with `lasinfo -repair_counters`."));
}

void requireCountedRecords(InputFile& file, const LasHeader& header) {
  const uint64_t records = (header.points_end - header.points_start) / header.record_bytes;
  const uint64_t counted_end = header.points_start + header.points * header.record_bytes;
  // This read refuses a file that is cut off.
  file.read(counted_end, 0);
  // Zeros after the last record are padding.
  if (records < header.points ||
      (records > header.points &&
       !isAllZeros(
           file.read(counted_end, std::min(header.points_end - counted_end, kLasPieceBytes)))))
    refuseCount(file, header, countText(records, "record"));
}

void forEachLasRecord(InputFile& file, const LasHeader& header, const LazFormat::Visitor& visit) {
  requireCountedRecords(file, header);
  const uint64_t points_at_once = kLasPieceBytes / header.record_bytes;
  const bool is_legacy = header.format < 6;
  ZeroRuns zeros;
  for (uint64_t first = 0; first < header.points; first += points_at_once) {
    const Bytes records =
        file.read(header.points_start + first * header.record_bytes,
                  std::min(points_at_once, header.points - first) * header.record_bytes);
    for (size_t at = 0; at < records.size(); at += header.record_bytes) {
      const auto record = std::span(records).subspan(at, header.record_bytes);
      zeros.take(isAllZeros(record));
      visit({valueAt<Int3>(record, 0),
             valueAt<std::array<uint16_t, 3>>(record, header.color_offset),
             is_legacy ? record[15] & 31 : record[16], (record[15] & (is_legacy ? 128 : 4)) != 0});
    }
  }
  // One record of zeros is a point at the offset. A scanner at the origin may also write zeros for
  // each ray with no return, but those lie in many runs.
  constexpr uint64_t kSectorBytes = 512;
  constexpr uint64_t kLeastRunsOfScanner = 8;
  const bool is_gap = zeros.longest * header.record_bytes >= kSectorBytes ||
                      (zeros.longest > 1 && 2 * zeros.longest >= header.points);
  if (is_gap && (header.offset != Double3{} || zeros.count < kLeastRunsOfScanner))
    refuseZeros(file, concat(countText(zeros.longest, "record"), " in a row are"));
}

/// LASzip decodes zeros to points, and stops at the header's count, with no error. The points start
/// with the offset of a table, which starts with its version and the count of chunks.
void requireWholeChunks(InputFile& file, const LasHeader& header) {
  constexpr uint64_t kPageBytes = 4096;
  ZeroRuns zeros;
  for (uint64_t at = header.points_start; at < header.points_end; at += kLasPieceBytes) {
    for (const uint8_t byte : file.read(at, std::min(header.points_end - at, kLasPieceBytes)))
      zeros.take(byte == 0);
  }
  if (zeros.longest >= kPageBytes)
    refuseZeros(file, concat(countText(zeros.longest, "byte"), " in a row are"));
  if (header.chunk_points == 0) return;
  const auto table = valueAt<int64_t>(file.read(header.points_start, 8), 0);
  // A writer that cannot seek leaves -1 there.
  if (std::cmp_less_equal(table, header.points_start)) return;
  const uint64_t chunks = valueAt<uint32_t>(file.read(table, 8), 4);
  if (chunks == 0 && header.points > 0) refuseZeros(file, "its table of chunks is");
  if (chunks > 1 && (chunks - 1) * header.chunk_points > header.points)
    refuseCount(file, header, concat("at least ", groupedText((chunks - 1) * header.chunk_points)));
}

}  // namespace

void forEachLasPoint(InputFile& file, const LasHeader& header, const LazFormat::Visitor& visit) {
  if (!header.is_compressed) return forEachLasRecord(file, header, visit);
  requireWholeChunks(file, header);
  lazFormat().forEachPoint(file.path(), header.points, visit);
}

}  // namespace tsdf
