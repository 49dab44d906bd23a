#include "slam/grey_plane.h"

#include <algorithm>
#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "slam/grey_plane.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

// The compiler vectorises these loops along the rows, once for each instruction set.
HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

float binomial(float a, float b, float c, float d, float e) {
  return (a + e) * 0.0625F + (b + d) * 0.25F + c * 0.375F;
}

/// One row of the blurred plane. `row_at` gives the five rows around it, and `spare` is as long as
/// one.
template <typename RowAt>
void blurRow(const RowAt& row_at, std::vector<float>& spare, float* __restrict blurred) {
  const size_t width = spare.size();
  const std::array<const float*, 5> rows{row_at(-2), row_at(-1), row_at(0), row_at(1), row_at(2)};
  float* __restrict down = spare.data();
  for (size_t x = 0; x < width; ++x)
    down[x] = binomial(rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x]);
  for (size_t x = 2; x + 2 < width; ++x)
    blurred[x] = binomial(down[x - 2], down[x - 1], down[x], down[x + 1], down[x + 2]);
  for (const size_t x : {size_t{0}, size_t{1}, width - 2, width - 1}) blurred[x] = down[x];
}

/// Where a new pixel's centre lies among the old ones: the one before it, and how far on.
std::pair<int, float> sourceOf(int pixel, int new_size, int old_size) {
  const double place = std::clamp((pixel + 0.5) * old_size / new_size - 0.5, 0.0, old_size - 1.001);
  return {static_cast<int>(place), static_cast<float>(place - static_cast<int>(place))};
}

HWY_FLATTEN void shrinkToGreys(const Rgba* photo, int width, int shrink, GreyPlane& result) {
  std::vector<int32_t> sums(width);
  const float per_sum = 0.25F / static_cast<float>(shrink * shrink);
  for (int y = 0; y < result.height(); ++y) {
    std::ranges::fill(sums, 0);
    for (int row = y * shrink; row < (y + 1) * shrink; ++row) {
      const Rgba* from = photo + static_cast<size_t>(row) * width;
      for (int x = 0; x < width; ++x) {
        sums[x] += static_cast<int32_t>(channelOf(from[x], 0) + 2 * channelOf(from[x], 1) +
                                        channelOf(from[x], 2));
      }
    }
    for (int x = 0; shrink > 1 && x < result.width(); ++x) {
      int32_t sum = 0;
      for (int column = x * shrink; column < (x + 1) * shrink; ++column) sum += sums[column];
      sums[x] = sum;
    }
    float* to = result[y];
    for (int x = 0; x < result.width(); ++x) to[x] = static_cast<float>(sums[x]) * per_sum;
  }
}

HWY_FLATTEN void resizePlane(const GreyPlane& plane, GreyPlane& result) {
  const int old_width = plane.width();
  const int old_height = plane.height();
  const int width = result.width();
  const int height = result.height();
  std::vector<std::pair<int, float>> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = sourceOf(x, width, old_width);
  std::vector<float> mixed(old_width);
  for (int y = 0; y < height; ++y) {
    const auto [row, down] = sourceOf(y, height, old_height);
    const float* upper = plane[row];
    for (int x = 0; x < old_width; ++x)
      mixed[x] = upper[x] + (upper[x + old_width] - upper[x]) * down;
    float* to = result[y];
    for (const auto& [column, right] : columns)
      *to++ = mixed[column] + (mixed[column + 1] - mixed[column]) * right;
  }
}

HWY_FLATTEN void blurPlane(const GreyPlane& plane, GreyPlane& result) {
  const int width = plane.width();
  const int height = plane.height();
  std::vector<float> spare(width);
  for (int y = 0; y < height; ++y)
    blurRow([&](int down) { return plane[std::clamp(y + down, 0, height - 1)]; }, spare, result[y]);
}

HWY_FLATTEN void scanCornerness(const GreyPlane& plane, GreyPlane& ring,
                                const std::function<void(int)>& on_row) {
  const int width = plane.width();
  const int height = plane.height();
  // Only the last five rows of each product of the gradients are kept, so that they stay in cache.
  std::vector<float> rows(size_t{15 + 3} * width);
  GreyPlane products(rows.data(), width, 15);
  GreyPlane tensor(products[15], width, 3);
  std::vector<float> spare(width);
  for (int y = 0; y < height + 2; ++y) {
    const float* row = plane[std::clamp(y, 1, height - 2)];
    float* __restrict xx = products[y % 5];
    float* __restrict xy = products[y % 5 + 5];
    float* __restrict yy = products[y % 5 + 10];
    for (int x = 1; x + 1 < width; ++x) {
      const float right = 0.5F * (row[x + 1] - row[x - 1]);
      const float down = 0.5F * (row[x + width] - row[x - width]);
      xx[x] = right * right;
      xy[x] = right * down;
      yy[x] = down * down;
    }
    if (y < 2) continue;
    for (int k = 0; k < 3; ++k)
      blurRow([&](int down) { return products[(y + 3 + down) % 5 + 5 * k]; }, spare, tensor[k]);
    float* __restrict to = ring[(y - 2) % ring.height()];
    for (int x = 0; x < width; ++x) {
      const float trace = tensor[0][x] + tensor[2][x] + 1e-6F;
      to[x] = (tensor[0][x] * tensor[2][x] - tensor[1][x] * tensor[1][x]) / trace - 0.04F * trace;
    }
    on_row(y - 2);
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(shrinkToGreys);
HWY_EXPORT(resizePlane);
HWY_EXPORT(blurPlane);
HWY_EXPORT(scanCornerness);

void GreyPlane::takeGreys(const Rgba* photo, int photo_width, int shrink) {
  HWY_DYNAMIC_DISPATCH(shrinkToGreys)(photo, photo_width, shrink, *this);
}

void GreyPlane::takeResized(const GreyPlane& other) {
  HWY_DYNAMIC_DISPATCH(resizePlane)(other, *this);
}

void GreyPlane::takeBlurred(const GreyPlane& other) {
  HWY_DYNAMIC_DISPATCH(blurPlane)(other, *this);
}

void GreyPlane::findCornerness(GreyPlane& ring, const std::function<void(int)>& on_row) const {
  HWY_DYNAMIC_DISPATCH(scanCornerness)(*this, ring, on_row);
}

}  // namespace tsdf
#endif
