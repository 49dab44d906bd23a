#pragma once

// Estimates from a sparse sample of a depth frame's pixels, which must be in host memory.

#include <algorithm>

#include "rules/backend/block_stream.h"
#include "volume/frames/depth_frame.h"
#include "volume/frames/settings.h"

namespace tsdf {

/// Calls `visit(column, row, depth_m)` for the readings on a grid of pixels `stride` apart.
template <typename Visit>
void forEachReadingOnGrid(const DepthFrame& frame, int stride, const Visit& visit) {
  const DepthView view = readingsOf(frame);
  for (int row = stride / 2; row < frame.height; row += stride) {
    for (int column = stride / 2; column < frame.width; column += stride) {
      const float raw = rawAt(view, row * frame.width + column);
      if (isReading(view, raw)) visit(column, row, raw / frame.units_per_m);
    }
  }
}

/// Calls `visit(depth_m)` for the readings on a sparse grid.
template <typename Visit>
void sampleReadings(const DepthFrame& frame, int points_per_side, const Visit& visit) {
  const int stride = std::max(std::min(frame.width, frame.height) / points_per_side, 1);
  forEachReadingOnGrid(frame, stride,
                       [&](int /*column*/, int /*row*/, double depth_m) { visit(depth_m); });
}

/// The memory of the blocks behind `pixels` pixels, from the sums of their depths' squares and
/// cubes.
inline double bytesBehind(double pixels, double squares_m2, double cubes_m3,
                          const DepthFrame& frame, const VolumeSettings& settings) {
  const double solid_angle = pixels / std::fabs(frame.intrinsics.fx * frame.intrinsics.fy);
  const double block_m = kBlockSide * settings.voxel_size_m;
  const double in_band =
      solid_angle * squares_m2 / (block_m * block_m) * (1 + 3 * settings.truncation_m / block_m);
  const double in_free_space =
      settings.free_space ? solid_angle * cubes_m3 / 3 / (block_m * block_m * block_m) : 0;
  return in_band * static_cast<double>(blockBytes(frame.colors != nullptr)) +
         in_free_space * static_cast<double>(blockBytes(false));
}

/// About what bytesToFuse() gives if every reading is at the end of the range. It reads no pixel.
inline double mostBytesToFuse(const DepthFrame& frame, const VolumeSettings& settings) {
  const double max_m = frame.range.max_m;
  return bytesBehind(static_cast<double>(frame.pixels()), max_m * max_m, max_m * max_m * max_m,
                     frame, settings);
}

/// Estimates the memory of the blocks that the frame would make in an empty volume.
inline double bytesToFuse(const DepthFrame& frame, const VolumeSettings& settings) {
  double squares_m2 = 0;
  double cubes_m3 = 0;
  const int stride = std::max(std::min(frame.width, frame.height) / 24, 1);
  forEachReadingOnGrid(frame, stride, [&](int column, int row, double depth_m) {
    if (!isInRegion(frame.world_from_camera * (rayOf(frame.intrinsics, column, row) * depth_m),
                    settings))
      return;
    squares_m2 += depth_m * depth_m;
    cubes_m3 += depth_m * depth_m * depth_m;
  });
  return bytesBehind(1.0 * stride * stride, squares_m2, cubes_m3, frame, settings);
}

}  // namespace tsdf
