#pragma once

#include <functional>

#include "rules/voxel.h"

namespace tsdf {

/// One level of a photo's pyramid, or a quantity for each of its pixels. It does not own them.
class GreyPlane {
 public:
  GreyPlane(float* values, int width, int height)
      : width_(width), height_(height), values_(values) {}

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] float* operator[](int row) { return &values_[static_cast<size_t>(row) * width_]; }
  [[nodiscard]] const float* operator[](int row) const {
    return &values_[static_cast<size_t>(row) * width_];
  }

  /// Each pixel becomes the mean grey of `shrink` x `shrink` of a photo that is so wide.
  void takeGreys(const Rgba* photo, int photo_width, int shrink);
  /// Takes the same view from a plane of another size, of at least 2x2, by bilinear interpolation.
  void takeResized(const GreyPlane& other);
  /// Takes a plane of the same size after a binomial filter of 5x5, whose deviation is one pixel.
  void takeBlurred(const GreyPlane& other);
  /// How much each pixel is a corner: the measure of Harris and Stephens (1988), over the trace
  /// of the gradients' structure tensor. The steps of a slanted line count as none.
  ///
  /// Row `y` goes to row `y % ring.height()` of a plane that is as wide, and then `on_row(y)` is
  /// called. The rows so stay in the cache.
  void findCornerness(GreyPlane& ring, const std::function<void(int)>& on_row) const;

 private:
  int width_;
  int height_;
  float* values_;
};

}  // namespace tsdf
