#include "surface/editing/error_bound.h"

#include <utility>

#include "volume/mesh/triangle.h"

namespace tsdf {

ErrorBound::Home::Home(uint32_t number, const std::array<Double3, 3>& corners)
    : triangle(number),
      corners_m(corners),
      normal(normalized(cross(corners[1] - corners[0], corners[2] - corners[0]))),
      inward{cross(normal, corners[1] - corners[0]), cross(normal, corners[2] - corners[1]),
             cross(normal, corners[0] - corners[2])} {}

bool ErrorBound::Home::covers(Double3 point_m) const {
  return dot(point_m - corners_m[0], inward[0]) > 0 && dot(point_m - corners_m[1], inward[1]) > 0 &&
         dot(point_m - corners_m[2], inward[2]) > 0;
}

ErrorBound::ErrorBound(const Mesh& mesh, const CollapsibleMesh& collapsible, double most_m)
    : mesh_(mesh),
      collapsible_(collapsible),
      most_m_(most_m),
      first_by_triangle_(mesh.triangles.size(), kEnd),
      next_by_vertex_(mesh.vertices.size(), kEnd) {}

double ErrorBound::findHomeM(Double3 point_m, size_t& home) const {
  for (size_t tried = 0; tried < homes_.size(); ++tried) {
    const Home& candidate = homes_[home];
    const double apart_m = std::fabs(dot(point_m - candidate.corners_m[0], candidate.normal));
    if (apart_m <= most_m_ && candidate.covers(point_m)) return apart_m;
    home = home + 1 < homes_.size() ? home + 1 : 0;
  }
  // The point lies beside all triangles, or over a ridge between two.
  double nearest_m2 = INFINITY;
  for (size_t i = 0; i < homes_.size(); ++i) {
    const auto& [a, b, c] = homes_[i].corners_m;
    if (std::fabs(dot(point_m - a, homes_[i].normal)) > most_m_) continue;
    const double apart_m2 = squareToTriangleM2(a - point_m, b - point_m, c - point_m);
    if (apart_m2 < nearest_m2) home = i;
    nearest_m2 = std::min(nearest_m2, apart_m2);
  }
  return std::sqrt(nearest_m2);
}

bool ErrorBound::tryCollapse(uint32_t from, uint32_t to) {
  const Double3 origin_m = mesh_.vertices[from].position_m;
  const std::vector<uint32_t>& fan = collapsible_.trianglesAt(from);
  homes_.clear();
  for (const uint32_t triangle : fan) {
    if (collapsible_.touches(triangle, to)) continue;
    const auto [a, b, c] = collapsible_.cornersM(triangle, from, to);
    homes_.emplace_back(triangle, std::array{a - origin_m, b - origin_m, c - origin_m});
  }

  moves_.clear();
  double worst_m = worst_m_;
  size_t home = 0;
  const auto finds_home = [&](uint32_t vertex) {
    worst_m = std::max(worst_m, findHomeM(mesh_.vertices[vertex].position_m - origin_m, home));
    if (worst_m <= most_m_) moves_.emplace_back(vertex, homes_[home].triangle);
    return worst_m <= most_m_;
  };
  if (!finds_home(from)) return false;
  for (const uint32_t triangle : fan) {
    for (uint32_t vertex = first_by_triangle_[triangle]; vertex != kEnd;
         vertex = next_by_vertex_[vertex]) {
      if (!finds_home(vertex)) return false;
    }
  }

  for (const uint32_t triangle : fan) first_by_triangle_[triangle] = kEnd;
  for (const auto& [vertex, triangle] : moves_)
    next_by_vertex_[vertex] = std::exchange(first_by_triangle_[triangle], vertex);
  worst_m_ = worst_m;
  return true;
}

}  // namespace tsdf
