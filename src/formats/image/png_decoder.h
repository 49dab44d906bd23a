#pragma once

#include <span>
#include <string>

#include "formats/image.h"

namespace tsdf {

/// Decodes plain 16-bit grey PNG, the usual depth image, several times as fast as OpenCV. Returns
/// false for any other file. Throws InputError, starting with `where`, for any PNG that is cut off,
/// too large or fails a checksum.
bool decodePng(std::span<const uint8_t> bytes, const std::string& where, Image& image);

}  // namespace tsdf
