#include "core/mesh_edits.h"

#include <meshoptimizer.h>

#include <numeric>

namespace tsdf {
namespace {

/// For each vertex, the lowest vertex of its component. This is Rem's union-find with splicing
/// (Patwary, Blair and Manne 2010), in which a parent is never higher than its child.
Array<uint32_t> componentRoots(const Mesh& mesh) {
  Array<uint32_t> parents(mesh.vertices.size());
  std::iota(parents.begin(), parents.end(), 0U);
  const auto unite = [&](uint32_t a, uint32_t b) {
    while (parents[a] != parents[b]) {
      if (parents[a] < parents[b]) std::swap(a, b);
      const uint32_t above = parents[a];
      parents[a] = parents[b];
      a = above;
    }
  };
  for (const auto& [corners] : mesh.triangles) {
    unite(corners[0], corners[1]);
    unite(corners[0], corners[2]);
  }
  for (uint32_t& parent : parents) parent = parents[parent];
  return parents;
}

std::vector<uint32_t> trianglesByRoot(const Mesh& mesh, const Array<uint32_t>& roots) {
  std::vector<uint32_t> sizes(roots.size());
  for (const Triangle& triangle : mesh.triangles) ++sizes[roots[triangle.vertices[0]]];
  return sizes;
}

void dropUnusedVertices(Mesh& mesh) {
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

}  // namespace

Bounds boundsOf(const Mesh& mesh) {
  Bounds bounds;
  for (const Vertex& vertex : mesh.vertices) bounds.take(vertex.position_m);
  return bounds;
}

std::vector<uint32_t> componentSizes(const Mesh& mesh) {
  std::vector<uint32_t> sizes = trianglesByRoot(mesh, componentRoots(mesh));
  std::erase(sizes, 0U);
  return sizes;
}

void dropSmallComponents(Mesh& mesh, uint32_t least_triangles) {
  const Array<uint32_t> roots = componentRoots(mesh);
  const std::vector<uint32_t> sizes = trianglesByRoot(mesh, roots);
  std::erase_if(mesh.triangles, [&](const Triangle& triangle) {
    return sizes[roots[triangle.vertices[0]]] < least_triangles;
  });
  dropUnusedVertices(mesh);
}

void cropMesh(Mesh& mesh, const Bounds& box) {
  const auto inside = [&](uint32_t vertex) { return box.holds(mesh.vertices[vertex].position_m); };
  std::erase_if(mesh.triangles, [&](const Triangle& triangle) {
    return !std::ranges::all_of(triangle.vertices, inside);
  });
  dropUnusedVertices(mesh);
}

double decimateMesh(Mesh& mesh, double kept_share) {
  if (mesh.triangles.empty()) return 0;
  const Bounds bounds = boundsOf(mesh);
  // From the centre, so that floats are enough in UTM too.
  std::vector<Float3> positions_m;
  positions_m.reserve(mesh.vertices.size());
  for (const Vertex& vertex : mesh.vertices) {
    positions_m.push_back((vertex.position_m - bounds.centre()).as<float>());
  }
  const auto wanted = static_cast<size_t>(kept_share * static_cast<double>(mesh.triangles.size()));
  Array<Triangle> kept(mesh.triangles.size());
  float relative_error = 0;
  const size_t indices = meshopt_simplify(
      kept[0].vertices, mesh.triangles[0].vertices, 3 * mesh.triangles.size(), &positions_m[0].x,
      positions_m.size(), sizeof(Float3), 3 * wanted, 1.0F, 0, &relative_error);
  kept.resize(indices / 3);
  mesh.triangles = std::move(kept);
  dropUnusedVertices(mesh);
  return relative_error * std::max({bounds.size().x, bounds.size().y, bounds.size().z});
}

}  // namespace tsdf
