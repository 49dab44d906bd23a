#include "core/mesh_components.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tsdf {
namespace {

/// Joins the corners of each triangle, and makes each parent a root: the lowest vertex of its
/// component. This is Rem's union-find with splicing (Patwary, Blair and Manne 2010), in which a
/// parent is never higher than its child. Both lists start at `first_vertex`, and grow as needed.
/// The counts of triangles end up at the roots.
void gatherComponents(const Mesh& part, uint32_t first_vertex, Array<uint32_t>& parents,
                      std::vector<uint32_t>& triangles) {
  size_t count = std::max(parents.size(), part.vertices.size());
  for (const auto& [corners] : part.triangles) {
    count =
        std::max<size_t>(count, std::max({corners[0], corners[1], corners[2]}) - first_vertex + 1);
  }
  const auto known = static_cast<uint32_t>(parents.size());
  parents.resize(count);
  std::iota(parents.begin() + known, parents.end(), known);
  triangles.resize(count);

  const auto unite = [&](uint32_t a, uint32_t b) {
    while (parents[a] != parents[b]) {
      if (parents[a] < parents[b]) std::swap(a, b);
      const uint32_t above = parents[a];
      parents[a] = parents[b];
      a = above;
    }
  };
  for (const auto& [corners] : part.triangles) {
    const uint32_t corner = corners[0] - first_vertex;
    unite(corner, corners[1] - first_vertex);
    unite(corner, corners[2] - first_vertex);
    ++triangles[corner];
  }
  for (size_t vertex = 0; vertex < count; ++vertex) {
    const uint32_t root = parents[vertex] = parents[parents[vertex]];
    const uint32_t own = std::exchange(triangles[vertex], 0);
    triangles[root] += own;
  }
}

}  // namespace

std::vector<uint32_t> componentSizeByVertex(const Mesh& mesh) {
  Array<uint32_t> roots;
  std::vector<uint32_t> sizes;
  gatherComponents(mesh, 0, roots, sizes);
  for (size_t vertex = 0; vertex < sizes.size(); ++vertex) sizes[vertex] = sizes[roots[vertex]];
  return sizes;
}

void ComponentFinder::add(const Mesh& part) {
  gatherComponents(part, first_vertex_, parents_, triangles_);
  const auto done = static_cast<uint32_t>(part.vertices.size());
  // A component that goes on gets its lowest vertex in a later part as its root.
  for (auto vertex = done; vertex < parents_.size(); ++vertex) {
    const uint32_t root = parents_[vertex];
    if (root < done && parents_[root] == root) {
      parents_[root] = vertex;
      triangles_[vertex] = std::exchange(triangles_[root], 0);
    }
    parents_[vertex] = (root < done ? parents_[root] : root) - done;
  }
  for (uint32_t vertex = 0; vertex < done; ++vertex) {
    if (triangles_[vertex] > 0) found_(triangles_[vertex]);
  }
  parents_.erase(parents_.begin(), parents_.begin() + done);
  triangles_.erase(triangles_.begin(), triangles_.begin() + done);
  first_vertex_ += done;
}

}  // namespace tsdf
