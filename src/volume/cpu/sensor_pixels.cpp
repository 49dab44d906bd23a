#include "volume/cpu/depth_update.h"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/sensor_pixels.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

template <typename Pixel>
void convertRow(const DepthView& view, int row, float* HWY_RESTRICT depths) {
  const Pixel* stored = static_cast<const Pixel*>(view.depth) + ptrdiff_t{row} * view.width;
  for (int x = 0; x < view.width; ++x) depths[x] = depthInSamples(view, stored[x]);
}

/// The compiler vectorises the shared rule itself, once for each instruction set.
HWY_FLATTEN void packRows(const DepthView& shared_view, int top, int bottom) {
  const DepthView view = shared_view;
  // A border of zeros spares the loop its checks.
  const int border = view.sensor.slope_pixels;
  const ptrdiff_t stride = view.width + 2 * border;
  std::vector<float> padded(stride * (bottom - top + 2 * border));
  const auto row_at = [&](int row) { return &padded[(row - top + border) * stride + border]; };
  for (int row = std::max(top - border, 0); row < std::min(bottom + border, view.height); ++row) {
    view.type == DepthType::kUint16 ? convertRow<uint16_t>(view, row, row_at(row))
                                    : convertRow<float>(view, row, row_at(row));
  }
  std::vector<float> root_confidences(view.width, 1.0F);
  for (int row = top; row < bottom; ++row) {
    float* HWY_RESTRICT roots = root_confidences.data();
    if (view.confidence != nullptr) {
      for (int x = 0; x < view.width; ++x) roots[x] = rootConfidenceAt(view, row * view.width + x);
    }
    const float* HWY_RESTRICT depths = row_at(row);
    SensorPixel* HWY_RESTRICT pixels = view.sensor.pixels + ptrdiff_t{row} * view.width;
    for (int x = 0; x < view.width; ++x) {
      pixels[x] = sensorPixelFrom(view.sensor, x, row, roots[x], [&](int right, int down) HWY_ATTR {
        return depths[x + (right + down * stride)];
      });
    }
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(packRows);

void makeSensorPixels(const DepthView& view, int top, int bottom) {
  HWY_DYNAMIC_DISPATCH(packRows)(view, top, bottom);
}

}  // namespace tsdf
#endif
