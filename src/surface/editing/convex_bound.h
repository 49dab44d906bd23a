#pragma once

#include <span>
#include <vector>

#include "rules/vec3.h"

namespace tsdf {

/// Nearly the convex hull of some points: the planes that touch them from some hundred directions.
class ConvexBound {
 public:
  /// One of the planes faces exactly along `direction`, unless that is zero.
  ConvexBound(std::span<const Float3> points, Float3 direction);

  /// The distance beyond the farthest plane, which is negative inside.
  [[nodiscard]] float distanceOf(Float3 point) const;
  /// A bound with only the planes that pass within `reach` of the point, or that it lies beyond.
  [[nodiscard]] ConvexBound around(Float3 point, float reach) const;

 private:
  struct Plane {
    Float3 normal;
    float offset;
  };

  ConvexBound() = default;

  std::vector<Plane> planes_;
};

}  // namespace tsdf
