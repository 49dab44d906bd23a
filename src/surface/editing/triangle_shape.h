#pragma once

#include <algorithm>

#include "rules/vec3.h"

namespace tsdf {

/// A triangle's stoutness is its height over its longest side.
struct TriangleShape {
  /// These lead from one corner to the other two.
  TriangleShape(Double3 a_m, Double3 b_m)
      : facing(cross(a_m, b_m)),
        longest_m2(std::max({dot(a_m, a_m), dot(b_m, b_m), dot(b_m - a_m, b_m - a_m), 1e-150})) {}

  [[nodiscard]] double squaredStoutness() const {
    return dot(facing, facing) / (longest_m2 * longest_m2);
  }
  /// As seen along a unit vector. It is negative if the triangle faces the other way.
  [[nodiscard]] double stoutnessAlong(Double3 normal) const {
    return dot(normal, facing) / longest_m2;
  }

  /// The normal, times twice the area.
  Double3 facing;
  double longest_m2;
};

}  // namespace tsdf
