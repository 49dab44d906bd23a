#include "volume/cpu/depth_update.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <vector>

#include <hwy/aligned_allocator.h>

#include "base/array.h"
#include "base/parallel.h"
#include "rules/thin_things.h"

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
  // A later row is on its way while this one is packed.
  constexpr int kRowsAhead = 8;
  for (int x = 0; x < view.width && row + kRowsAhead < view.height; x += 64 / sizeof(Pixel))
    prefetchLine(stored + ptrdiff_t{kRowsAhead} * view.width + x);
}

/// The compiler vectorises the shared rule itself, once for each instruction set. `means` and
/// `squares` are room for a row each.
HWY_NOINLINE HWY_FLATTEN void packRow(const DepthView& shared_view, int row,
                                      const float* HWY_RESTRICT depths, ptrdiff_t stride,
                                      const float* HWY_RESTRICT roots, float* HWY_RESTRICT means,
                                      float* HWY_RESTRICT squares,
                                      SensorPixel* HWY_RESTRICT pixels) {
  const DepthView view = shared_view;
  for (int x = 0; x < view.width; ++x) {
    const auto depth_at = [&](int right, int down)
                              HWY_ATTR { return depths[x + (right + down * stride)]; };
    const PixelPlane plane = planeAround(view.sensor, x, row, roots[x], depth_at);
    means[x] = plane.mean_depth;
    squares[x] = plane.normal_squared;
    pixels[x] = plane.low_bits;
  }
  for (int x = 0; x < view.width; ++x)
    pixels[x] = PixelPlane{means[x], squares[x], pixels[x]}.packed(depths[x]);
}

/// `starts` is room for a row and a word more, which is all zeros.
void findThinThings(const DepthView& view, int row, const float* HWY_RESTRICT depths,
                    ptrdiff_t stride, uint8_t* HWY_RESTRICT starts, std::vector<Widening>& found) {
  for (int x = 0; x < view.width; ++x) {
    starts[x] = static_cast<uint8_t>(startsThing(view.sensor, depths[x], depths[x - 1]) |
                                     startsThing(view.sensor, depths[x], depths[x - stride]) << 1);
  }
  for (int x = 0; x < view.width; x += sizeof(uint64_t)) {
    uint64_t left = 0;
    std::memcpy(&left, starts + x, sizeof left);
    for (; left != 0; left &= left - 1) {
      const int bit = lowestBit(left);
      const ThingLine line(view, x + bit / 8, row, bit % 8 != 0);
      const Widening widening = line.mayBeThin() ? line.widening() : Widening{};
      if (widening.count > 0) found.push_back(widening);
    }
  }
}

HWY_FLATTEN void packRows(const DepthView& shared_view, int top, int bottom,
                          std::vector<Widening>& thin_things) {
  const DepthView view = shared_view;
  // A border of zeros spares the loop its checks. Rows start on cache lines, so few loads span two.
  constexpr ptrdiff_t kLineFloats = 16;
  static_assert(kMostSlopePixels <= kLineFloats);
  const int border = view.sensor.slope_pixels;
  const auto stride = static_cast<ptrdiff_t>(roundUp(view.width + border, kLineFloats));
  const size_t floats = kLineFloats + stride * (bottom - top + 2 * border);
  const auto padded = hwy::AllocateAligned<float>(floats);
  if (!padded) throw std::bad_alloc();
  const auto row_at = [&](int row) { return &padded[kLineFloats + (row - top + border) * stride]; };
  std::fill_n(padded.get(), kLineFloats, 0.0F);
  const auto convert = [&](int row) HWY_ATTR {
    const bool is_inside = row >= 0 && row < view.height;
    std::fill(row_at(row) + (is_inside ? view.width : 0), row_at(row) + stride, 0.0F);
    if (!is_inside) return;
    view.type == DepthType::kUint16 ? convertRow<uint16_t>(view, row, row_at(row))
                                    : convertRow<float>(view, row, row_at(row));
  };
  for (int row = top - border; row < top + border; ++row) convert(row);
  std::vector<float> of_row(size_t{3} * view.width, 1.0F);
  std::vector<uint8_t> starts(view.width + sizeof(uint64_t));
  for (int row = top; row < bottom; ++row) {
    convert(row + border);
    if (widensThinThings(view))
      findThinThings(view, row, row_at(row), stride, starts.data(), thin_things);
    float* roots = of_row.data();
    if (view.confidence != nullptr) {
      for (int x = 0; x < view.width; ++x) roots[x] = rootConfidenceAt(view, row * view.width + x);
    }
    packRow(view, row, row_at(row), stride, roots, roots + view.width,
            roots + ptrdiff_t{2} * view.width, view.sensor.pixels + ptrdiff_t{row} * view.width);
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(packRows);

void makeSensorPixels(const DepthView& view) {
  if (!view.by_sensor) return;
  std::mutex mutex;
  std::vector<Widening> thin_things;
  parallelRanges(view.height, 64, [&](size_t top, size_t bottom) {
    std::vector<Widening> found;
    HWY_DYNAMIC_DISPATCH(packRows)(view, static_cast<int>(top), static_cast<int>(bottom), found);
    const std::scoped_lock lock(mutex);
    thin_things.insert(thin_things.end(), found.begin(), found.end());
  });
  for (const Widening& widening : thin_things) {
    for (int i = 0; i < widening.count; ++i) {
      SensorPixel& pixel = view.sensor.pixels[widening.first + i * widening.stride];
      pixel = nearerOf(pixel, widening.pixel);
    }
  }
}

}  // namespace tsdf
#endif
