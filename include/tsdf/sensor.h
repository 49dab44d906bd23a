#pragma once

#include <limits>

namespace tsdf {

/// A pinhole camera with x right, y down and z forward. Pixel centres are at whole coordinates.
/// A focal length may be negative, for an image that is flipped.
struct Intrinsics {
  double fx = 0;
  double fy = 0;
  double cx = 0;
  double cy = 0;

  friend bool operator==(const Intrinsics& a, const Intrinsics& b) {
    return a.fx == b.fx && a.fy == b.fy && a.cx == b.cx && a.cy == b.cy;
  }
  friend bool operator!=(const Intrinsics& a, const Intrinsics& b) { return !(a == b); }
};

/// The depths to fuse. Both ends count as inside the range.
struct DepthRange {
  double min_m = 0;
  double max_m = std::numeric_limits<double>::infinity();
};

}  // namespace tsdf
