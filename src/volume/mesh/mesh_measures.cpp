#include "volume/mesh/mesh_measures.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/parallel.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

constexpr double kStepsPerVoxel = 1 << 16;
/// A thread takes this many vertices or triangles at a time.
constexpr size_t kShareItems = 1 << 15;

template <typename Item>
std::span<const Item> shareOf(const Array<Item>& items, size_t share) {
  const auto rest = std::span(items).subspan(share * kShareItems);
  return rest.first(std::min(rest.size(), kShareItems));
}

/// Each edge from u to v adds g(u) h(v) - g(v) h(u), for two hashes g and h. Its reverse cancels
/// that.
uint64_t hashOfEdges(const Triangle& triangle) {
  const auto g = [&](int corner) {
    const uint64_t bits = (triangle.vertices[corner] + uint64_t{1}) * 0x9E3779B97F4A7C15;
    return (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9;
  };
  const auto h = [&](int corner) { return std::rotl(g(corner), 32); };
  return g(0) * (h(1) - h(2)) + g(1) * (h(2) - h(0)) + g(2) * (h(0) - h(1));
}

uint64_t stepsOf(double voxels) {
  const double steps = std::clamp(voxels * kStepsPerVoxel, -0x1p62, 0x1p62);
  return static_cast<uint64_t>(static_cast<int64_t>(steps + std::copysign(0.5, steps)));
}

}  // namespace

Bounds boundsOf(const Mesh& mesh) {
  Bounds bounds;
  for (const Vertex& vertex : mesh.vertices) bounds.take(vertex.position_m);
  return bounds;
}

double areaM2Of(const Mesh& mesh) {
  std::vector<double> twice_m2(mesh.triangles.size() / kShareItems + 1);
  parallelFor(twice_m2.size(), [&](size_t share) {
    double sum_m2 = 0;
    for (const Triangle& triangle : shareOf(mesh.triangles, share))
      sum_m2 += length(facingOf(mesh, triangle));
    twice_m2[share] = sum_m2;
  });
  return std::accumulate(twice_m2.begin(), twice_m2.end(), 0.0) / 2;
}

double farthestCoordinateM(const Mesh& mesh) {
  std::vector<double> farthest_m(mesh.vertices.size() / kShareItems + 1);
  parallelFor(farthest_m.size(), [&](size_t share) {
    double found_m = 0;
    for (const Vertex& vertex : shareOf(mesh.vertices, share))
      found_m = std::max(found_m, maxMagnitude(vertex.position_m));
    farthest_m[share] = found_m;
  });
  return std::ranges::max(farthest_m);
}

inline void MeshMeter::addTriangle(Double3 a, Double3 b, Double3 c, Totals& totals) const {
  const Double3 facing = cross(b - a, c - a) * (voxels_per_unit_ * voxels_per_unit_);
  totals.area_steps += stepsOf(length(facing));
  totals.volume_steps += stepsOf(dot(facing, a - origin_.value_or(a)) * voxels_per_unit_);
}

void MeshMeter::add(const Mesh& part) {
  if (!origin_ && !part.vertices.empty()) origin_ = part.vertices[0].position_m;
  const auto own = static_cast<uint32_t>(part.vertices.size());
  const uint32_t first = std::exchange(first_vertex_, first_vertex_ + own);
  std::mutex mutex;
  parallelFor(divideRoundingUp(part.triangles.size(), kShareItems), [&](size_t share) {
    Totals found;
    std::vector<Waiting> waiting;
    const auto corner = [&](uint32_t vertex) { return part.vertices[vertex - first].position_m; };
    for (const Triangle& triangle : shareOf(part.triangles, share)) {
      const auto [a, b, c] = triangle.vertices;
      found.edge_balance += hashOfEdges(triangle);
      if (std::max({a, b, c}) < first_vertex_) {
        addTriangle(corner(a), corner(b), corner(c), found);
      } else {
        waiting.push_back({triangle, {}});
      }
    }
    const std::scoped_lock lock(mutex);
    totals_ = {totals_.area_steps + found.area_steps, totals_.volume_steps + found.volume_steps,
               totals_.edge_balance + found.edge_balance};
    waiting_.insert(waiting_.end(), waiting.begin(), waiting.end());
  });
  for (auto& [triangle, corners] : waiting_) {
    for (int i = 0; i < 3; ++i) {
      if (const uint32_t vertex = triangle.vertices[i] - first; vertex < own)
        corners[i] = part.vertices[vertex].position_m;
    }
  }
  std::erase_if(waiting_, [&](const Waiting& one) {
    if (std::ranges::max(one.triangle.vertices) >= first_vertex_) return false;
    addTriangle(one.corners[0], one.corners[1], one.corners[2], totals_);
    return true;
  });
}

double MeshMeter::areaM2(double voxel_size_m) const {
  return static_cast<double>(totals_.area_steps) / (2 * kStepsPerVoxel) * voxel_size_m *
         voxel_size_m;
}

std::optional<double> MeshMeter::volumeM3(double voxel_size_m) const {
  if (totals_.edge_balance != 0) return std::nullopt;
  const double voxels =
      static_cast<double>(static_cast<int64_t>(totals_.volume_steps)) / (6 * kStepsPerVoxel);
  return voxels * voxel_size_m * voxel_size_m * voxel_size_m;
}

}  // namespace tsdf
