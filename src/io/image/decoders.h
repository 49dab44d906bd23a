#pragma once

// Each decoder returns false for a file of another kind. For a bad file of its own kind it throws
// InputError, starting with `where`.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "sensor/image.h"

namespace tsdf {

/// Decodes plain 16-bit grey PNG, the usual depth image, several times as fast as OpenCV. It also
/// refuses any other PNG that is cut off, is too large or fails a checksum.
bool decodePng(std::span<const uint8_t> bytes, const std::string& where, Image& image);
/// Decodes to four channels with libjpeg-turbo. OpenCV gives the same pixels, but takes a tenth of
/// a second to load, and fills a cut-off file with grey.
bool decodeJpeg(std::span<const uint8_t> bytes, const std::string& where, Image& image);
/// Decodes NumPy's .npy with two dimensions, not counting those of length 1. Booleans and unsigned
/// bytes become 8-bit, uint16 stays so, and all other numbers become floats.
bool decodeNpy(std::span<const uint8_t> bytes, const std::string& where, Image& image);
/// Decodes a portable float map, to one channel or four. OpenCV would need a temporary file.
bool decodePfm(std::span<const uint8_t> bytes, const std::string& where, Image& image);
/// Decodes COLMAP's depth maps: "WIDTH&HEIGHT&1&", then floats by rows.
bool decodeColmapMap(std::span<const uint8_t> bytes, const std::string& where, Image& image);

/// Rewrites a PNG file's palette so that each pixel decodes to its index, if the indices are
/// labels. The file must have passed decodePng()'s checks. Files of other kinds stay as they are.
void revealPaletteLabels(std::span<uint8_t> bytes);

/// unfilterGrey16() reads, and ignores, up to this many bytes before and after the rows.
constexpr size_t kUnfilterMarginBytes = 192;

/// Undoes PNG's row filters. Each row is its filter type, from 0 to 4, and big-endian pixels.
/// Returns false on a machine with no SIMD.
bool unfilterGrey16(const uint8_t* rows, int width, int height, uint16_t* pixels);

}  // namespace tsdf
