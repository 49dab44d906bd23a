#include "mesh/mesh_measures.h"

#include <algorithm>
#include <utility>

namespace tsdf {
namespace {

constexpr double kStepsPerVoxel = 1 << 16;

uint64_t hashOfEdge(uint64_t from, uint64_t to) {
  const uint64_t bits = (from << 32 | to) * 0x9E3779B97F4A7C15;
  return (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9;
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

double farthestCoordinateM(const Mesh& mesh) {
  double farthest_m = 0;
  for (const Vertex& vertex : mesh.vertices)
    farthest_m = std::max(farthest_m, maxMagnitude(vertex.position_m));
  return farthest_m;
}

void MeshMeter::addTriangle(Double3 a, Double3 b, Double3 c) {
  const Double3 facing = cross(b - a, c - a) * (voxels_per_unit_ * voxels_per_unit_);
  area_steps_ += stepsOf(length(facing));
  volume_steps_ += stepsOf(dot(facing, a - origin_.value_or(a)) * voxels_per_unit_);
}

void MeshMeter::add(const Mesh& part) {
  if (!origin_ && !part.vertices.empty()) origin_ = part.vertices[0].position_m;
  const auto own = static_cast<uint32_t>(part.vertices.size());
  const uint32_t first = std::exchange(first_vertex_, first_vertex_ + own);
  for (const Triangle& triangle : part.triangles) {
    const auto [a, b, c] = triangle.vertices;
    edge_balance_ += hashOfEdge(a, b) + hashOfEdge(b, c) + hashOfEdge(c, a);
    edge_balance_ -= hashOfEdge(b, a) + hashOfEdge(c, b) + hashOfEdge(a, c);
    if (std::max({a, b, c}) >= first_vertex_) {
      waiting_.push_back({triangle, {}});
      continue;
    }
    addTriangle(part.vertices[a - first].position_m, part.vertices[b - first].position_m,
                part.vertices[c - first].position_m);
  }
  for (auto& [triangle, corners] : waiting_) {
    for (int i = 0; i < 3; ++i) {
      if (const uint32_t vertex = triangle.vertices[i] - first; vertex < own)
        corners[i] = part.vertices[vertex].position_m;
    }
  }
  std::erase_if(waiting_, [&](const Waiting& one) {
    if (std::ranges::max(one.triangle.vertices) >= first_vertex_) return false;
    addTriangle(one.corners[0], one.corners[1], one.corners[2]);
    return true;
  });
}

double MeshMeter::areaM2(double voxel_size_m) const {
  return static_cast<double>(area_steps_) / (2 * kStepsPerVoxel) * voxel_size_m * voxel_size_m;
}

std::optional<double> MeshMeter::volumeM3(double voxel_size_m) const {
  if (edge_balance_ != 0) return std::nullopt;
  const double voxels =
      static_cast<double>(static_cast<int64_t>(volume_steps_)) / (6 * kStepsPerVoxel);
  return voxels * voxel_size_m * voxel_size_m * voxel_size_m;
}

}  // namespace tsdf
