#include "analysis/evaluation.h"

#include <numeric>

#include "analysis/color_scale.h"
#include "base/parallel.h"
#include "base/random.h"
#include "mesh/triangle.h"

namespace tsdf {
namespace {

std::vector<Double3> sampleVertices(const Mesh& mesh, size_t count, Random& random) {
  std::vector<Double3> points_m;
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    // Knuth's selection sampling: every choice of `count` is as likely.
    if (random.bits() % (mesh.vertices.size() - i) < count - points_m.size()) {
      points_m.push_back(mesh.vertices[i].position_m);
    }
  }
  return points_m;
}

}  // namespace

std::vector<Double3> samplePoints(const Mesh& mesh, size_t count, uint64_t seed) {
  Random random(seed);
  if (mesh.triangles.empty()) return sampleVertices(mesh, count, random);
  std::vector<double> totals;
  totals.reserve(mesh.triangles.size());
  double total = 0;
  for (const Triangle& triangle : mesh.triangles) {
    totals.push_back(total += length(facingOf(mesh, triangle)));
  }
  std::vector<Double3> points_m;
  size_t chosen = 0;
  for (size_t i = 0; i < count && total > 0; ++i) {
    // Each sample comes from its own equal part of the area, which spreads them evenly.
    const double place = (static_cast<double>(i) + random.uniform()) / static_cast<double>(count);
    while (chosen + 1 < totals.size() && totals[chosen] <= place * total) ++chosen;
    const auto corner = [&](int k) {
      return mesh.vertices[mesh.triangles[chosen].vertices[k]].position_m;
    };
    const double outward = std::sqrt(random.uniform());
    const double across = random.uniform();
    points_m.push_back(corner(0) +
                       (corner(1) - corner(0) + (corner(2) - corner(1)) * across) * outward);
  }
  return points_m;
}

Distances measureDistances(std::span<const Double3> points_m, const SurfaceIndex& surface,
                           double threshold_m) {
  std::vector<double> all_m(points_m.size());
  parallelFor(all_m.size(), 256, [&](size_t i) { all_m[i] = surface.distanceM(points_m[i]); });
  std::ranges::sort(all_m);
  const auto count = static_cast<double>(all_m.size());
  const auto percentile = [&](double share) {
    return all_m[static_cast<size_t>(std::ceil(share * count)) - 1];
  };
  const auto within = std::ranges::upper_bound(all_m, threshold_m) - all_m.begin();
  return {all_m.size(), std::accumulate(all_m.begin(), all_m.end(), 0.0) / count, percentile(0.5),
          percentile(0.95), static_cast<double>(within) / count};
}

void colorByDistance(Mesh& mesh, const SurfaceIndex& surface, double scale_m) {
  parallelFor(mesh.vertices.size(), 256, [&](size_t i) {
    Vertex& vertex = mesh.vertices[i];
    vertex.color = errorColor(surface.distanceM(vertex.position_m, scale_m) / scale_m);
  });
}

}  // namespace tsdf
