#pragma once

// Makes the colours of a recording's frames agree before they are fused. Each frame gets its own
// correction, so the volume stays a sum of frames.

#include "sensor/exposure.h"
#include "sensor/image.h"
#include "volume/frames/depth_frame.h"

namespace tsdf {

/// The pixels [left, right) x [top, bottom) of a depth frame.
struct PixelBox {
  uint16_t left;
  uint16_t top;
  uint16_t right;
  uint16_t bottom;
};

/// What makes one frame's colours agree with the others'.
struct ColorCorrection {
  Float3 gains{1, 1, 1};
  Shoulder shoulder;
  /// Here the frame gives no colour, since most others show something else.
  std::vector<PixelBox> outvoted;

  /// `colors` has one for each pixel of the depth frame.
  void applyTo(Image& colors) const;
};

/// What a frame shows of the surfaces that face one way in one cube of the world.
struct CellColor {
  /// A hash of the cube and the facing.
  uint64_t cell;
  PixelBox box;
  Rgba mean;
  /// The range of the pixels' grey levels.
  uint8_t darkest;
  uint8_t brightest;
  /// How many pixels were looked at, up to 255.
  uint8_t pixels;
  bool is_outvoted;
};

/// About what balancing takes for each frame.
constexpr size_t kBalancingBytesPerFrame = 48 << 10;

/// The cells that a frame with colours shows, in the order of their hashes. Their size follows the
/// recording's `typical_depth_m`.
std::vector<CellColor> cellColorsOf(const DepthFrame& frame, double typical_depth_m);

/// A correction for each frame. The same for any threads.
std::vector<ColorCorrection> correctionsFor(std::vector<std::vector<CellColor>> of_frames);

}  // namespace tsdf
