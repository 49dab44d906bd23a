#pragma once

// Bare arrays of numbers as images. Each function returns false for a file of another kind, and
// throws InputError, starting with `where`, for a bad one of its own.

#include <span>
#include <string>

#include "formats/image.h"

namespace tsdf {

/// NumPy's .npy with two dimensions, not counting those of length 1. Booleans and unsigned bytes
/// become 8-bit, uint16 stays so, and all other numbers become floats.
bool decodeNpy(std::span<const uint8_t> bytes, const std::string& where, Image& image);

/// COLMAP's "WIDTH&HEIGHT&1&", then floats by rows.
bool decodeColmapMap(std::span<const uint8_t> bytes, const std::string& where, Image& image);

}  // namespace tsdf
