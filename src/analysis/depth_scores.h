#pragma once

// Scores a mesh against a depth image that was not fused into it, along the image's rays.

#include "surface/object/object_space.h"
#include "volume/frames/depth_frame.h"
#include "volume/raycast/rasterizer.h"

namespace tsdf {

/// Counts of readings, which add up over frames. FrameScores::OfDepth says what they mean.
struct DepthTally {
  size_t readings = 0;
  size_t within = 0;
  size_t floaters = 0;
  size_t on_small = 0;
  size_t within_on_small = 0;
  /// The distance from the reading to the mesh, for each ray that meets it.
  std::vector<float> errors_m;

  void operator+=(const DepthTally& more);
};

/// A frame gives at most about so many readings, on a grid of its pixels.
constexpr size_t kMostScoredReadings = 240 * 240;

/// Readings outside the region of `fused` do not count. If the mesh is of an `object` alone,
/// neither do those outside its space, unless the mesh hides them.
DepthTally tallyDepth(const Rasterizer& mesh, const DepthFrame& frame, double threshold_m,
                      const VolumeSettings& fused, const std::optional<ObjectSpace>& object);

}  // namespace tsdf
