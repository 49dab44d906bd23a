#pragma once

#include <span>
#include <string>

#include "formats/image.h"

namespace tsdf {

/// Decodes a JPEG file to four channels with libjpeg-turbo. OpenCV gives the same pixels, but takes
/// a tenth of a second to load, and fills a cut-off file with grey. Returns false for other files.
/// Throws InputError, starting with `where`, for a damaged one.
bool decodeJpeg(std::span<const uint8_t> bytes, const std::string& where, Image& image);

}  // namespace tsdf
