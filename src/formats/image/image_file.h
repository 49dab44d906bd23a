#pragma once

// Every failure throws InputError with the file's name. The format is told from the content.

#include <span>

#include "formats/image.h"

namespace tsdf {

/// Reads one channel or four. Alpha is made opaque where the channels are 8-bit.
void readImage(const Path& path, Image& image);

/// Reads one channel of 16-bit integers or of floats.
void readDepthImage(const Path& path, Image& image);

/// Reads four 8-bit channels with alpha 255, from grey or colour of any depth.
void readColorImage(const Path& path, Image& image);

/// The format is that of the extension. Alpha is dropped.
void writeImage(const Path& path, const Image& image);

/// Throws unless an image of that size is within the limits.
void requireImageSize(int64_t width, int64_t height, const std::string& where);

}  // namespace tsdf
