#pragma once

#include <algorithm>
#include <array>

#include "rules/backend/mesh.h"

namespace tsdf {

/// The squared distance from the origin to the segment between these ends.
inline double squareToSegmentM2(Double3 a_m, Double3 b_m) {
  const Double3 along_m = b_m - a_m;
  const double length_m2 = dot(along_m, along_m);
  const double share = length_m2 > 0 ? std::clamp(-dot(a_m, along_m) / length_m2, 0.0, 1.0) : 0;
  const Double3 nearest_m = a_m + along_m * share;
  return dot(nearest_m, nearest_m);
}

/// The squared distance from the origin to the triangle with these corners.
inline double squareToTriangleM2(Double3 a_m, Double3 b_m, Double3 c_m) {
  const Double3 normal = cross(b_m - a_m, c_m - a_m);
  if (dot(cross(a_m, b_m), normal) > 0 && dot(cross(b_m, c_m), normal) > 0 &&
      dot(cross(c_m, a_m), normal) > 0) {
    return dot(a_m, normal) * dot(a_m, normal) / dot(normal, normal);
  }
  return std::min(
      {squareToSegmentM2(a_m, b_m), squareToSegmentM2(b_m, c_m), squareToSegmentM2(c_m, a_m)});
}

inline std::array<Double3, 3> cornersM(const Mesh& mesh, const Triangle& triangle) {
  const auto& [a, b, c] = triangle.vertices;
  return {mesh.vertices[a].position_m, mesh.vertices[b].position_m, mesh.vertices[c].position_m};
}

/// The triangle's normal, times twice its area.
inline Double3 facingOf(const Mesh& mesh, const Triangle& triangle) {
  const auto [a, b, c] = cornersM(mesh, triangle);
  return cross(b - a, c - a);
}

}  // namespace tsdf
