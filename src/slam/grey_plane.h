#pragma once

#include <functional>
#include <memory>

#include "rules/voxel.h"

namespace tsdf {

/// One level of a photo's pyramid, or a quantity for each of its pixels.
class GreyPlane {
 public:
  /// The values start undefined.
  GreyPlane(int width, int height)
      : width_(width),
        height_(height),
        values_(std::make_unique_for_overwrite<float[]>(static_cast<size_t>(width) * height)) {}
  /// Each pixel is the mean grey of `shrink` x `shrink` of the photo's.
  GreyPlane(const Rgba* photo, int width, int height, int shrink);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] float* operator[](int row) { return &values_[static_cast<size_t>(row) * width_]; }
  [[nodiscard]] const float* operator[](int row) const {
    return &values_[static_cast<size_t>(row) * width_];
  }

  /// The same view at another size, of at least 2x2, by bilinear interpolation.
  [[nodiscard]] GreyPlane resized(int width, int height) const;
  /// After a binomial filter of 5x5, whose deviation is one pixel.
  [[nodiscard]] GreyPlane blurred() const;
  /// How much each pixel is a corner: the measure of Harris and Stephens (1988), over the trace
  /// of the gradients' structure tensor. The steps of a slanted line count as none.
  ///
  /// Row `y` goes to row `y % ring.height()` of a plane that is as wide, and then `on_row(y)` is
  /// called. The rows so stay in the cache.
  void findCornerness(GreyPlane& ring, const std::function<void(int)>& on_row) const;

 private:
  int width_;
  int height_;
  std::unique_ptr<float[]> values_;
};

}  // namespace tsdf
