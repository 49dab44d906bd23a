#pragma once

#include <vector>

#include "formats/image.h"
#include "tracking/sketch.h"

namespace tsdf {

/// A photo's brightness, for matching it to others. Pixel centres are at whole coordinates.
class GreyImage {
 public:
  /// Each pixel is the mean of `shrink` x `shrink` of the photo's.
  GreyImage(const Image& photo, int shrink);

  /// What a blur of `fine` pixels leaves, less what one of `coarse` does. Exposure and shading go.
  [[nodiscard]] GreyImage band(int fine, int coarse) const;

  /// The value and its slopes along x and y. Outside the image it is nothing.
  [[nodiscard]] std::optional<Double3> at(double x, double y) const;

 private:
  /// Two box filters of that radius along each axis come near a Gaussian.
  [[nodiscard]] GreyImage blurred(int radius) const;

  int width_;
  int height_;
  std::vector<float> values_;
};

}  // namespace tsdf
