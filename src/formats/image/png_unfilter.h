#pragma once

#include <cstddef>
#include <cstdint>

namespace tsdf {

/// unfilterGrey16() reads, and ignores, up to this many bytes before and after the rows.
constexpr size_t kUnfilterMarginBytes = 64;

/// Undoes PNG's row filters. Each row is its filter type, from 0 to 4, and big-endian pixels.
/// Returns false on a machine with no SIMD.
bool unfilterGrey16(const uint8_t* rows, int width, int height, uint16_t* pixels);

}  // namespace tsdf
