#include "support/mesh_facts.h"

#include <numeric>

namespace tsdf {

MeshFacts::MeshFacts(const Mesh& mesh) {
  std::vector<uint32_t> parents(mesh.vertices.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](uint32_t vertex) {
    while (parents[vertex] != vertex) vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
  };
  std::vector<std::pair<uint32_t, uint32_t>> edges;
  std::vector<bool> used(mesh.vertices.size());
  for (const Vertex& vertex : mesh.vertices) bounds.take(vertex.position_m);
  for (const Triangle& triangle : mesh.triangles) {
    Double3 corners[3];
    Double3 normals{};
    for (int i = 0; i < 3; ++i) {
      const uint32_t vertex = triangle.vertices[i];
      used.at(vertex) = true;
      corners[i] = mesh.vertices[vertex].position_m - bounds.centre();
      normals = normals + mesh.vertices[vertex].normal.as<double>();
      edges.emplace_back(vertex, triangle.vertices[(i + 1) % 3]);
      parents[root(vertex)] = root(triangle.vertices[0]);
    }
    const Double3 area = cross(corners[1] - corners[0], corners[2] - corners[0]) * 0.5;
    const Float3 in_floats = cross(corners[1].as<float>() - corners[0].as<float>(),
                                   corners[2].as<float>() - corners[0].as<float>());
    degenerate += in_floats == Float3{} ? 1 : 0;
    against_normals += dot(area, normals) <= 0 ? 1 : 0;
    area_m2 += length(area);
    volume_m3 += dot(corners[0], area) / 3;
    mean_facing = mean_facing + area;
  }
  mean_facing = mean_facing / area_m2;

  std::ranges::sort(edges);
  for (size_t i = 0; i < edges.size(); ++i) {
    bad_edges += i > 0 && edges[i] == edges[i - 1] ? 1 : 0;
    border_edges +=
        std::ranges::binary_search(edges, std::pair(edges[i].second, edges[i].first)) ? 0 : 1;
  }
  for (uint32_t vertex = 0; vertex < parents.size(); ++vertex)
    components += root(vertex) == vertex ? 1 : 0;
  unused_vertices = std::count(used.begin(), used.end(), false);
  euler_characteristic = static_cast<int64_t>(mesh.vertices.size() + mesh.triangles.size() -
                                              (edges.size() + border_edges) / 2);
}

bool sameBytes(const Mesh& a, const Mesh& b) {
  const auto same = [](const auto& x, const auto& y) {
    return std::ranges::equal(std::as_bytes(std::span(x)), std::as_bytes(std::span(y)));
  };
  return same(a.vertices, b.vertices) && same(a.triangles, b.triangles);
}

}  // namespace tsdf
