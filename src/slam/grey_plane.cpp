#include "slam/grey_plane.h"

#include <algorithm>
#include <vector>

namespace tsdf {
namespace {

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

}  // namespace

GreyPlane::GreyPlane(const Rgba* photo, int width, int height, int shrink)
    : GreyPlane(width / shrink, height / shrink) {
  std::vector<int32_t> sums(width);
  const float per_sum = 0.25F / static_cast<float>(shrink * shrink);
  for (int y = 0; y < height_; ++y) {
    std::ranges::fill(sums, 0);
    for (int row = y * shrink; row < (y + 1) * shrink; ++row) {
      const Rgba* from = photo + static_cast<size_t>(row) * width;
      for (int x = 0; x < width; ++x) {
        sums[x] += static_cast<int32_t>(channelOf(from[x], 0) + 2 * channelOf(from[x], 1) +
                                        channelOf(from[x], 2));
      }
    }
    for (int x = 0; shrink > 1 && x < width_; ++x) {
      int32_t sum = 0;
      for (int column = x * shrink; column < (x + 1) * shrink; ++column) sum += sums[column];
      sums[x] = sum;
    }
    float* to = (*this)[y];
    for (int x = 0; x < width_; ++x) to[x] = static_cast<float>(sums[x]) * per_sum;
  }
}

GreyPlane GreyPlane::resized(int width, int height) const {
  GreyPlane result(width, height);
  std::vector<std::pair<int, float>> columns(width);
  for (int x = 0; x < width; ++x) columns[x] = sourceOf(x, width, width_);
  std::vector<float> mixed(width_);
  for (int y = 0; y < height; ++y) {
    const auto [row, down] = sourceOf(y, height, height_);
    const float* upper = (*this)[row];
    for (int x = 0; x < width_; ++x) mixed[x] = upper[x] + (upper[x + width_] - upper[x]) * down;
    float* to = result[y];
    for (const auto& [column, right] : columns)
      *to++ = mixed[column] + (mixed[column + 1] - mixed[column]) * right;
  }
  return result;
}

GreyPlane GreyPlane::blurred() const {
  GreyPlane result(width_, height_);
  std::vector<float> spare(width_);
  for (int y = 0; y < height_; ++y)
    blurRow([&](int down) { return (*this)[std::clamp(y + down, 0, height_ - 1)]; }, spare,
            result[y]);
  return result;
}

GreyPlane GreyPlane::cornerness() const {
  // Only the last five rows of each product of the gradients are kept, so that they stay in cache.
  GreyPlane products(width_, 15);
  GreyPlane tensor(width_, 3);
  GreyPlane result(width_, height_);
  std::fill_n(products[0], 15 * width_, 0.0F);
  std::vector<float> spare(width_);
  for (int y = 0; y < height_ + 2; ++y) {
    const float* row = (*this)[std::clamp(y, 1, height_ - 2)];
    float* __restrict xx = products[y % 5];
    float* __restrict xy = products[y % 5 + 5];
    float* __restrict yy = products[y % 5 + 10];
    for (int x = 1; x + 1 < width_; ++x) {
      const float right = 0.5F * (row[x + 1] - row[x - 1]);
      const float down = 0.5F * (row[x + width_] - row[x - width_]);
      xx[x] = right * right;
      xy[x] = right * down;
      yy[x] = down * down;
    }
    if (y < 2) continue;
    for (int k = 0; k < 3; ++k)
      blurRow([&](int down) { return products[(y + 3 + down) % 5 + 5 * k]; }, spare, tensor[k]);
    float* __restrict to = result[y - 2];
    for (int x = 0; x < width_; ++x) {
      const float trace = tensor[0][x] + tensor[2][x] + 1e-6F;
      to[x] = (tensor[0][x] * tensor[2][x] - tensor[1][x] * tensor[1][x]) / trace - 0.04F * trace;
    }
  }
  return result;
}

}  // namespace tsdf
