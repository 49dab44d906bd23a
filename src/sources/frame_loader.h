#pragma once

#include "formats/image.h"
#include "sources/scan_loader.h"

namespace tsdf {

/// A frame in memory. Loading another into it uses the same memory again.
struct LoadedFrame {
  Image depth;
  Image color;
  /// Points into the images.
  DepthFrame frame;
  /// Takes the place of the above in a dataset of clouds.
  std::optional<LoadedScan> scan;
  /// If not empty, something that the user should know of this frame.
  Message warning;
  bool is_empty = false;
  /// Of the colour image as it was decoded, before it was brought to the depth image.
  size_t stored_color_bytes = 0;
  /// Readings that the mask, and then the confidence, took away.
  size_t masked_pixels = 0;
  size_t doubted_pixels = 0;
  /// With --skip-bad-frames, why it could not be read. Nothing else here holds then.
  Message failure;
};

/// Reads and decodes a frame's files. Throws InputError, unless its dataset skips bad frames. Any
/// thread may call it.
void loadFrame(const FrameJob& job, LoadedFrame& loaded);

}  // namespace tsdf
