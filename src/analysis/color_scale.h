#pragma once

#include <algorithm>
#include <array>

#include "rules/vec3.h"
#include "rules/voxel.h"

namespace tsdf {

/// The colour a `share` of the way along evenly spaced stops. Beyond 0 and 1 it stays the same.
template <size_t kStops>
Rgba colorAlong(const std::array<Double3, kStops>& stops, double share) {
  const double place = std::clamp(share, 0.0, 1.0) * (kStops - 1);
  const size_t before = std::min(static_cast<size_t>(place), kStops - 2);
  const double toward_next = place - static_cast<double>(before);
  const Double3 mixed = stops[before] + (stops[before + 1] - stops[before]) * toward_next;
  const auto levels = (mixed + Double3{0.5, 0.5, 0.5}).as<uint32_t>();
  return makeRgba(levels.x, levels.y, levels.z);
}

/// Blue at 0, yellow at 0.5, red at 1.
inline Rgba errorColor(double share) {
  return colorAlong<3>({{{50, 100, 200}, {250, 225, 90}, {210, 30, 30}}}, share);
}

/// From blue at 0 through green and yellow to a light red at 1. All are light, so that shading
/// shows.
inline Rgba heightColor(double share) {
  return colorAlong<5>(
      {{{125, 170, 235}, {120, 215, 200}, {175, 230, 135}, {250, 225, 115}, {255, 155, 115}}},
      share);
}

/// Red at -1, white at 0, blue at 1.
inline Rgba signedColor(double share) {
  return colorAlong<3>({{{190, 30, 40}, {255, 255, 255}, {40, 100, 190}}}, (share + 1) / 2);
}

}  // namespace tsdf
