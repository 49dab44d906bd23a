#pragma once

// What a LAS or LAZ file says of its points, after the ASPRS specification of LAS 1.0 to 1.4.

#include <cstring>

#include "base/file.h"
#include "io/geometry/survey_units.h"
#include "io/module_loader.h"
#include "volume/frames/pose.h"

namespace tsdf {

struct LasHeader {
  size_t format = 0;
  uint64_t record_bytes = 0;
  /// Where a record has its colour, or 0 if it has none.
  size_t color_offset = 0;
  uint64_t points = 0;
  /// The points lie between these offsets. Waveforms or extended records may follow them.
  uint64_t points_start = 0;
  uint64_t points_end = 0;
  bool is_compressed = false;
  /// The points in each chunk of a LAZ file, or 0 if that varies or it has no chunks.
  uint64_t chunk_points = 0;
  Double3 scale{};
  Double3 offset{};
  SurveyUnits units{};
};

/// Throws InputError.
LasHeader readLasHeader(InputFile& file);

/// The bytes must hold the whole value.
template <typename Plain>
Plain valueAt(std::span<const uint8_t> bytes, size_t offset) {
  Plain value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

/// Visits the points of a LAS or LAZ file. Throws InputError if the file is cut off, has more
/// points than its header counts, or has zeros where a copy or download left a gap.
void forEachLasPoint(InputFile& file, const LasHeader& header, const LazFormat::Visitor& visit);

}  // namespace tsdf
