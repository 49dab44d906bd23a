#pragma once

#include "rules/depth_rule.h"

namespace tsdf {

/// Makes each pixel of a smaller image from `stride` x `stride` of the view's.
struct Shrinking {
  int stride;
  /// The new stored value of one of the view's. No reading may come out above 65534.
  float scale;

  /// A new pixel is the mean of the 2x2 in the middle of those that it stands for, from this one
  /// on.
  [[nodiscard]] int margin() const { return (stride - 1 - next()) / 2; }
  [[nodiscard]] int next() const { return stride > 1 ? 1 : 0; }

  /// A pixel becomes 0 if one of its four is no reading, or if they lie across an edge. Returns the
  /// count of readings.
  size_t apply(const DepthView& view, uint16_t* depths) const;
};

}  // namespace tsdf
