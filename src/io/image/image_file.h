#pragma once

// Every failure throws InputError with the file's name. The format is told from the content.

#include <span>

#include "base/outputs.h"
#include "sensor/image.h"

namespace tsdf {

/// Reads a mask or a confidence map, with one channel or four. A palette of labels gives its
/// indices.
void readImage(const Path& path, Image& image);

/// Reads one channel of 16-bit integers or of floats. Integers of any other type become 16-bit if
/// all readings fit. A negative one, or the greatest of a 32-bit type, becomes 0.
void readDepthImage(const Path& path, Image& image);

/// Whether a depth file holds integers, even if readDepthImage() needs floats for their range.
bool holdsIntegerDepth(const Path& path);

/// Reads four 8-bit channels with alpha 255, from grey or colour of any depth. EXR's linear light
/// becomes sRGB.
void readColorImage(const Path& path, Image& image);

/// The reader above that suits the role, for a file and for a file's bytes.
void readImageFile(const Path& path, ImageRole role, Image& image);
void decodeImageFile(std::span<const uint8_t> bytes, const std::string& where, ImageRole role,
                     Image& image);

/// Whether the extension is .png or .jpg.
bool isPicturePath(const Path& path);

/// Throws InputError unless isPicturePath().
Output pictureOutput(const Path& path);
/// The format is that of the extension. Alpha is dropped.
void writeImage(const Path& path, const Image& image);

/// Throws unless an image of that size is within the limits.
void requireImageSize(int64_t width, int64_t height, const std::string& where);

}  // namespace tsdf
