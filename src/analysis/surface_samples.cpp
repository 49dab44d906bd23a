#include "analysis/surface_samples.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/random.h"
#include "volume/blocks/summary.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

Mesh sampleVertices(const Mesh& mesh, size_t count, Random& random) {
  Mesh samples;
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    // Knuth's selection sampling: every choice of `count` is as likely.
    if (random.bits() % (mesh.vertices.size() - i) < count - samples.vertices.size())
      samples.vertices.push_back(mesh.vertices[i]);
  }
  return samples;
}

}  // namespace

Mesh samplePoints(const Mesh& mesh, size_t count, uint64_t seed, Sampling sampling) {
  Random random(seed);
  if (mesh.triangles.empty()) return sampleVertices(mesh, count, random);
  std::vector<double> totals;
  totals.reserve(mesh.triangles.size());
  double total = 0;
  for (const Triangle& triangle : mesh.triangles)
    totals.push_back(total += length(facingOf(mesh, triangle)));
  Mesh samples;
  samples.vertices.reserve(count);
  for (size_t i = 0; i < count && total > 0; ++i) {
    const double place = sampling == Sampling::kEven ? (static_cast<double>(i) + random.uniform()) /
                                                           static_cast<double>(count)
                                                     : random.uniform();
    const Triangle& chosen =
        mesh.triangles[std::upper_bound(totals.begin(), totals.end() - 1, place * total) -
                       totals.begin()];
    const auto [a_m, b_m, c_m] = cornersM(mesh, chosen);
    const double outward = std::sqrt(random.uniform());
    const double across = random.uniform();
    samples.vertices.push_back({a_m + (b_m - a_m + (c_m - b_m) * across) * outward,
                                normalized(facingOf(mesh, chosen)).as<float>(), 0});
  }
  return samples;
}

Mesh meansOfCells(const Mesh& mesh, double cell_m) {
  Bounds box;
  std::vector<Double3> normals;
  normals.reserve(mesh.vertices.size());
  for (const Vertex& vertex : mesh.vertices) {
    box.take(vertex.position_m);
    normals.push_back(mesh.triangles.empty() ? vertex.normal.as<double>() : Double3{});
  }
  for (const Triangle& triangle : mesh.triangles) {
    for (const uint32_t corner : triangle.vertices)
      normals[corner] = normals[corner] + facingOf(mesh, triangle);
  }
  struct CellSums {
    Double3 position_m{};
    Double3 normal{};
    double count = 0;
  };
  const Double3 origin_m = box.widened(cell_m / 2).min_m;
  std::map<Double3, CellSums> cells;
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    const Double3 offset_m = mesh.vertices[i].position_m - origin_m;
    CellSums& sums = cells[floorEach(offset_m / cell_m)];
    sums = {sums.position_m + offset_m, sums.normal + normalized(normals[i]), sums.count + 1};
  }
  Mesh means;
  for (const auto& [cell, sums] : cells)
    means.vertices.push_back(
        {origin_m + sums.position_m / sums.count, normalized(sums.normal).as<float>(), 0});
  return means;
}

}  // namespace tsdf
