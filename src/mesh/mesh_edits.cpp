#include "mesh/mesh_edits.h"

#include <meshoptimizer.h>

#include "mesh/mesh_components.h"

namespace tsdf {
namespace {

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

double farthestCoordinateM(const Mesh& mesh) {
  double farthest_m = 0;
  for (const Vertex& vertex : mesh.vertices)
    farthest_m = std::max(farthest_m, maxMagnitude(vertex.position_m));
  return farthest_m;
}

void dropSmallComponents(Mesh& mesh, uint32_t least_triangles) {
  const std::vector<uint32_t> sizes = componentSizeByVertex(mesh);
  std::erase_if(mesh.triangles, [&](const Triangle& triangle) {
    return sizes[triangle.vertices[0]] < least_triangles;
  });
  dropUnusedVertices(mesh);
}

double decimateMesh(Mesh& mesh, double kept_share) {
  if (mesh.triangles.empty()) return 0;
  const Bounds bounds = boundsOf(mesh);
  // Positions are relative to the centre, so that floats are exact enough in UTM too.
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
