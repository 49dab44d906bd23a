#include "surface/editing/convex_bound.h"

#include <algorithm>

#include "base/parallel.h"

namespace tsdf {

ConvexBound::ConvexBound(std::span<const Float3> points, Float3 direction) {
  // The directions pass through the points of a grid on a cube.
  constexpr int kSteps = 5;
  for (int x = -kSteps; x <= kSteps; ++x) {
    for (int y = -kSteps; y <= kSteps; ++y) {
      for (int z = -kSteps; z <= kSteps; ++z) {
        if (maxMagnitude(Int3{x, y, z}) == kSteps)
          planes_.push_back({normalized(Int3{x, y, z}.as<float>()), 0});
      }
    }
  }
  if (length(direction) > 0) planes_.push_back({normalized(direction), 0});
  parallelFor(planes_.size(), [&](size_t i) {
    float offset = -INFINITY;
    for (const Float3& point : points) offset = std::max(offset, dot(point, planes_[i].normal));
    planes_[i].offset = offset;
  });
}

float ConvexBound::distanceOf(Float3 point) const {
  float distance = -INFINITY;
  for (const auto& [normal, offset] : planes_)
    distance = std::max(distance, dot(point, normal) - offset);
  return distance;
}

ConvexBound ConvexBound::around(Float3 point, float reach) const {
  ConvexBound bound;
  std::ranges::copy_if(planes_, std::back_inserter(bound.planes_), [&](const Plane& plane) {
    return dot(point, plane.normal) - plane.offset > -reach;
  });
  return bound;
}

}  // namespace tsdf
