#pragma once

#include <algorithm>

#include "rules/shading.h"
#include "rules/voxel.h"
#include "sensor/image.h"

namespace tsdf {

/// The colour between the pixels of an image, whose centres are at whole coordinates. Beyond the
/// image it is that of the border.
inline Float3 levelsAt(const Image& image, float x, float y) {
  x = std::clamp(x, 0.0F, static_cast<float>(image.width() - 1));
  y = std::clamp(y, 0.0F, static_cast<float>(image.height() - 1));
  const auto column = static_cast<int>(x);
  const auto row = static_cast<int>(y);
  const Rgba* top = image.data<Rgba>() + static_cast<size_t>(row) * image.width() + column;
  const Rgba* bottom = row + 1 < image.height() ? top + image.width() : top;
  const int next = column + 1 < image.width() ? 1 : 0;
  // The three channels lie 21 bits apart in one word, and are mixed together in steps of 1/64.
  const auto spread = [](uint64_t color) {
    return (color & 0xFF) | (color & 0xFF00) << 13 | (color & 0xFF0000) << 26;
  };
  const auto steps = [](float share) { return (static_cast<uint32_t>(share * 128) + 1) / 2; };
  const uint32_t right = steps(x - static_cast<float>(column));
  const uint32_t down = steps(y - static_cast<float>(row));
  const uint64_t sums = (spread(top[0]) * (64 - right) + spread(top[next]) * right) * (64 - down) +
                        (spread(bottom[0]) * (64 - right) + spread(bottom[next]) * right) * down;
  constexpr uint64_t kField = (1 << 21) - 1;
  return Vec3<uint64_t>{sums & kField, sums >> 21 & kField, sums >> 42}.as<int32_t>().as<float>() *
         (1.0F / 4096);
}

}  // namespace tsdf
