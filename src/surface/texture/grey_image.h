#pragma once

#include <optional>
#include <vector>

#include "base/prefetch.h"
#include "rules/vec3.h"
#include "rules/voxel.h"
#include "sensor/image.h"

namespace tsdf {

/// A photo's brightness, for matching it to others. Pixel centres are at whole coordinates.
class GreyImage {
 public:
  GreyImage() = default;
  /// Each pixel is the mean of `shrink` x `shrink` of the photo's.
  GreyImage(const Image& photo, int shrink);

  /// What a blur of `fine` pixels leaves, less what one of `coarse` does. Exposure and shading go.
  [[nodiscard]] GreyImage band(int fine, int coarse) const;

  /// The value and its slopes along x and y. Outside the image it is nothing.
  [[nodiscard]] std::optional<Double3> at(double x, double y) const {
    if (!holds(x, y)) return std::nullopt;
    const auto column = static_cast<int>(x);
    const auto row = static_cast<int>(y);
    const float* top = &values_[row * width_ + column];
    const float* bottom = top + width_;
    const double right = x - column;
    const double down = y - row;
    const double upper = top[0] + (top[1] - top[0]) * right;
    const double lower = bottom[0] + (bottom[1] - bottom[0]) * right;
    return Double3{upper + (lower - upper) * down,
                   (top[1] - top[0]) * (1 - down) + (bottom[1] - bottom[0]) * down, lower - upper};
  }

  /// Starts to bring what at() reads there into the cache.
  void prefetch(double x, double y) const {
    if (!holds(x, y)) return;
    const float* top = &values_[static_cast<int>(y) * width_ + static_cast<int>(x)];
    prefetchLine(top);
    prefetchLine(top + width_);
  }

 private:
  GreyImage(int width, int height)
      : width_(width), height_(height), values_(static_cast<size_t>(width) * height) {}

  [[nodiscard]] bool holds(double x, double y) const {
    return x >= 0 && y >= 0 && x < width_ - 1 && y < height_ - 1;
  }

  /// Two box filters of that radius along each axis come near a Gaussian.
  [[nodiscard]] GreyImage blurred(int radius) const;
  /// These write to an image with as many pixels. A box filter down the columns vectorises.
  void filterDown(int radius, GreyImage& image) const;
  void transpose(GreyImage& image) const;

  int width_ = 0;
  int height_ = 0;
  std::vector<float> values_;
};

}  // namespace tsdf
