#include "surface/editing/mesh_edits.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "base/stopping.h"
#include "surface/editing/collapsible_mesh.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

bool isKept(const Triangle& triangle, const std::vector<bool>& is_kept) {
  return std::ranges::all_of(triangle.vertices, [&](uint32_t vertex) { return is_kept[vertex]; });
}

}  // namespace

void dropUnusedVertices(Mesh& mesh) {
  throwIfStopped();
  std::vector<uint32_t> numbers(mesh.vertices.size());
  for (const Triangle& triangle : mesh.triangles) {
    for (const uint32_t vertex : triangle.vertices) numbers[vertex] = 1;
  }
  uint32_t kept = 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] == 0) continue;
    mesh.vertices[kept] = mesh.vertices[i];
    numbers[i] = kept++;
  }
  mesh.vertices.resize(kept);
  for (Triangle& triangle : mesh.triangles) {
    for (uint32_t& vertex : triangle.vertices) vertex = numbers[vertex];
  }
}

void keepVertices(Mesh& mesh, const std::vector<bool>& is_kept) {
  std::erase_if(mesh.triangles,
                [&](const Triangle& triangle) { return !isKept(triangle, is_kept); });
  dropUnusedVertices(mesh);
}

std::vector<uint32_t> pieceByVertex(const Mesh& mesh, const std::vector<bool>& is_kept) {
  throwIfStopped();
  // Only the number of its vertices is read.
  Mesh kept;
  kept.vertices.resize(mesh.vertices.size());
  std::ranges::copy_if(mesh.triangles, std::back_inserter(kept.triangles),
                       [&](const Triangle& triangle) { return isKept(triangle, is_kept); });
  std::vector<uint32_t> pieces = componentByVertex(kept);
  for (size_t i = 0; i < pieces.size(); ++i) pieces[i] = is_kept[i] ? pieces[i] : kNoPiece;
  return pieces;
}

void dropSmallComponents(Mesh& mesh, uint32_t least_triangles) {
  const std::vector<uint32_t> sizes = componentSizeByVertex(mesh);
  std::erase_if(mesh.triangles, [&](const Triangle& triangle) {
    return sizes[triangle.vertices[0]] < least_triangles;
  });
  dropUnusedVertices(mesh);
}

void keepLargestComponent(Mesh& mesh) {
  if (!mesh.triangles.empty())
    dropSmallComponents(mesh, std::ranges::max(componentSizeByVertex(mesh)));
}

void computeNormals(Mesh& mesh) {
  throwIfStopped();
  std::vector<Double3> sums(mesh.vertices.size());
  for (const Triangle& triangle : mesh.triangles) {
    const Double3 facing = facingOf(mesh, triangle);
    for (const uint32_t vertex : triangle.vertices) sums[vertex] = sums[vertex] + facing;
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    mesh.vertices[i].normal =
        length(sums[i]) > 0 ? normalized(sums[i]).as<float>() : Float3{0, 0, 1};
  }
}

void spreadColors(Mesh& mesh) {
  const CollapsibleMesh connected(mesh);
  std::vector<CollapsibleMesh::Spoke> spokes;
  std::vector<uint8_t> is_reached(mesh.vertices.size());
  std::vector<uint32_t> ring;
  for (uint32_t vertex = 0; vertex < is_reached.size(); ++vertex) {
    is_reached[vertex] = mesh.vertices[vertex].color != kUncoloredSurface ? 1 : 0;
    if (is_reached[vertex] != 0) ring.push_back(vertex);
  }
  std::vector<ColorVoxel> sums(mesh.vertices.size());
  while (!ring.empty()) {
    for (const uint32_t vertex : std::exchange(ring, {})) {
      throwIfStopped(vertex);
      connected.findSpokes(vertex, spokes);
      for (const auto [other, triangles] : spokes) {
        if (is_reached[other] != 0) continue;
        if (sums[other].weight == 0) ring.push_back(other);
        sums[other].add(mesh.vertices[vertex].color, 1);
      }
    }
    for (const uint32_t vertex : ring) {
      mesh.vertices[vertex].color = meanColorOf(sums[vertex]);
      is_reached[vertex] = 1;
    }
  }
}

void smoothMesh(Mesh& mesh, int rounds) {
  if (rounds == 0) return;
  const CollapsibleMesh connected(mesh);
  std::vector<Double3> pulls_m(mesh.vertices.size());
  const auto find_pulls = [&](size_t begin, size_t end) {
    std::vector<CollapsibleMesh::Spoke> spokes;
    for (size_t i = begin; i < end; ++i) {
      connected.findSpokes(static_cast<uint32_t>(i), spokes);
      Double3 sum_m{};
      for (const auto [other, triangles] : spokes)
        sum_m = sum_m + (mesh.vertices[other].position_m - mesh.vertices[i].position_m);
      const bool is_inside =
          !spokes.empty() &&
          std::ranges::count(spokes, 1U, &CollapsibleMesh::Spoke::triangles) == 0;
      pulls_m[i] = is_inside ? sum_m / static_cast<double>(spokes.size()) : Double3{};
    }
  };
  for (int step = 0; step < 2 * rounds; ++step) {
    parallelRanges(pulls_m.size(), 4096, find_pulls);
    const double share = step % 2 == 0 ? 0.5 : -0.51;
    for (size_t i = 0; i < pulls_m.size(); ++i)
      mesh.vertices[i].position_m = mesh.vertices[i].position_m + pulls_m[i] * share;
  }
  computeNormals(mesh);
}

}  // namespace tsdf
