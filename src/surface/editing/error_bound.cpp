#include "surface/editing/error_bound.h"

#include <utility>

#include "base/prefetch.h"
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

bool ErrorBound::tryCollapse(const Fan& fan, uint32_t to) {
  const Double3 origin_m = mesh_.vertices[fan.hub].position_m;
  const auto place_m = [&](uint32_t vertex) {
    return mesh_.vertices[vertex].position_m - origin_m;
  };
  homes_.clear();
  for (const Wedge& wedge : fan.wedges) {
    if (wedge.touches(to)) continue;
    homes_.emplace_back(wedge.triangle(),
                        std::array{place_m(to), place_m(wedge.next), place_m(wedge.last)});
  }

  moves_.clear();
  double worst_m = worst_m_;
  size_t home = 0;
  const auto finds_home = [&](uint32_t vertex) {
    worst_m = std::max(worst_m, findHomeM(place_m(vertex), home));
    if (worst_m <= most_m_) moves_.emplace_back(vertex, homes_[home].triangle);
    return worst_m <= most_m_;
  };
  if (!finds_home(fan.hub)) return false;
  auto& [firsts, nexts] = removed_;
  for (const Wedge& wedge : fan.wedges) {
    // The vertices lie far apart in memory, so all of a list are asked for at once.
    const uint32_t first = firsts[wedge.triangle()];
    for (uint32_t vertex = first; vertex != RemovedVertices::kEnd; vertex = nexts[vertex])
      prefetchLine(&mesh_.vertices[vertex]);
    for (uint32_t vertex = first; vertex != RemovedVertices::kEnd; vertex = nexts[vertex]) {
      if (!finds_home(vertex)) return false;
    }
  }

  for (const Wedge& wedge : fan.wedges) firsts[wedge.triangle()] = RemovedVertices::kEnd;
  for (const auto& [vertex, triangle] : moves_)
    nexts[vertex] = std::exchange(firsts[triangle], vertex);
  worst_m_ = worst_m;
  return true;
}

}  // namespace tsdf
