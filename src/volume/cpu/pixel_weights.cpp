#include "volume/cpu/depth_update.h"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/pixel_weights.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

/// The compiler vectorises the shared rule itself, once for each instruction set.
HWY_FLATTEN void weighBySensor(const DepthView& shared_view, int top, int bottom,
                               float* HWY_RESTRICT weights) {
  const DepthView view = shared_view;
  // A border of zeros spares the loop its checks.
  const ptrdiff_t stride = view.width + 2 * kNormalReach;
  std::vector<float> padded(stride * (bottom - top + 2 * kNormalReach));
  const auto row_at = [&](int row) {
    return &padded[(row - top + kNormalReach) * stride + kNormalReach];
  };
  for (int row = std::max(top - kNormalReach, 0);
       row < std::min(bottom + kNormalReach, view.height); ++row) {
    float* raw = row_at(row);
    for (int column = 0; column < view.width; ++column)
      raw[column] = rawAt(view, row * view.width + column);
  }
  for (int row = top; row < bottom; ++row) {
    const float* HWY_RESTRICT raw = row_at(row);
    for (int x = 0; x < view.width; ++x) {
      weights[row * view.width + x] =
          sensorWeightOf(view, x, row,
                         {raw[x], raw[x - kNormalReach], raw[x + kNormalReach],
                          raw[x - kNormalReach * stride], raw[x + kNormalReach * stride]});
    }
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(weighBySensor);

void weighRows(const DepthView& view, int top, int bottom, float* weights) {
  const int first = top * view.width;
  const int end = bottom * view.width;
  if (view.by_sensor) {
    HWY_DYNAMIC_DISPATCH(weighBySensor)(view, top, bottom, weights);
  } else {
    std::fill(weights + first, weights + end, kFullWeight);
  }
  if (view.confidence == nullptr) return;
  for (int pixel = first; pixel < end; ++pixel) weights[pixel] *= shareOf(view.confidence[pixel]);
}

}  // namespace tsdf
#endif
