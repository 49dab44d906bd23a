#pragma once

#include <string>

#include "sensor/image.h"

namespace tsdf {

/// The bytes of a JPEG file of an image with four 8-bit channels, at a quality that suits textures.
std::string encodeJpeg(const Image& image);

}  // namespace tsdf
