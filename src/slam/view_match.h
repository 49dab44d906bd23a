#pragma once

// Compares two downsampled frames directly. A map holds only the band around its surface, so it
// cannot tell a point in open air from one in a new place. A depth image can.

#include <array>
#include "slam/downsampled_frame.h"

namespace tsdf {

struct ViewMatch {
  /// Of the points that the other view can judge, the share that lie where it saw empty space.
  double floating = 0;
  /// The correlation of the greys at the points that both show, or 1 if there is too little to
  /// tell.
  double likeness = 1;
};

/// Scans match in any case, since they have no image to look into.
ViewMatch matchViews(const PosedDownsampledFrame& a, const PosedDownsampledFrame& b);

/// The mean range in each of some directions: parts of the image, or sectors around a scanner.
using Outline = std::array<double, 48>;

Outline outlineOf(const DownsampledFrame& downsampled);
/// How unlike two downsampled frames look, whatever their poses. It only ranks them.
double unlikenessOf(const Outline& a, const Outline& b);

}  // namespace tsdf
