#include "volume/mesh/mesh_components.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tsdf {
namespace {

/// Rem's union-find with splicing (Patwary, Blair and Manne 2010), in which a parent is never
/// higher than its child.
struct Forest {
  explicit Forest(size_t vertices) : parents(vertices), triangles(vertices) {
    std::iota(parents.begin(), parents.end(), 0U);
  }

  void unite(uint32_t a, uint32_t b) {
    while (parents[a] != parents[b]) {
      if (parents[a] < parents[b]) std::swap(a, b);
      const uint32_t above = parents[a];
      parents[a] = parents[b];
      a = above;
    }
  }

  /// Joins each triangle's corners, which are at `place_of(vertex)`. Afterwards each parent is a
  /// root, the lowest of its component, and the counts of triangles are at the roots.
  template <typename PlaceOf>
  void add(const Mesh& mesh, const PlaceOf& place_of) {
    for (const auto& [corners] : mesh.triangles) {
      const uint32_t first = place_of(corners[0]);
      unite(first, place_of(corners[1]));
      unite(first, place_of(corners[2]));
      ++triangles[first];
    }
    for (size_t place = 0; place < parents.size(); ++place) {
      const uint32_t root = parents[place] = parents[parents[place]];
      const uint32_t own = std::exchange(triangles[place], 0);
      triangles[root] += own;
    }
  }

  Array<uint32_t> parents;
  std::vector<uint32_t> triangles;
};

/// The vertices from `end` on that the part's triangles or `earlier` name. Both lists are sorted.
std::vector<uint32_t> verticesAhead(const Mesh& part, const std::vector<uint32_t>& earlier,
                                    uint32_t end) {
  std::vector<uint32_t> named;
  for (const auto& [corners] : part.triangles) {
    for (const uint32_t vertex : corners) {
      if (vertex >= end) named.push_back(vertex);
    }
  }
  std::ranges::sort(named);
  std::vector<uint32_t> ahead;
  std::set_union(named.begin(), std::unique(named.begin(), named.end()),
                 std::ranges::lower_bound(earlier, end), earlier.end(), std::back_inserter(ahead));
  return ahead;
}

}  // namespace

std::vector<uint32_t> componentByVertex(const Mesh& mesh) {
  Forest forest(mesh.vertices.size());
  forest.add(mesh, std::identity());
  return {forest.parents.begin(), forest.parents.end()};
}

std::vector<uint32_t> componentSizeByVertex(const Mesh& mesh) {
  Forest forest(mesh.vertices.size());
  forest.add(mesh, std::identity());
  std::vector<uint32_t>& sizes = forest.triangles;
  for (size_t vertex = 0; vertex < sizes.size(); ++vertex)
    sizes[vertex] = sizes[forest.parents[vertex]];
  return std::move(sizes);
}

PartComponents ComponentFinder::add(const Mesh& part) {
  // The forest has the part's own vertices, and then those ahead.
  const auto own = static_cast<uint32_t>(part.vertices.size());
  const uint32_t first = std::exchange(first_vertex_, first_vertex_ + own);
  std::vector<uint32_t> ahead = verticesAhead(part, ahead_, first + own);
  Forest forest(own + ahead.size());
  for (uint32_t i = 0, later = 0; i < ahead_.size(); ++i) {
    const bool is_own = ahead_[i] - first < own;
    while (!is_own && ahead[later] < ahead_[i]) ++later;
    // From here on, ahead_[i] is the vertex's place in the forest. Its root comes before it.
    ahead_[i] = is_own ? ahead_[i] - first : own + later;
    forest.parents[ahead_[i]] = ahead_[roots_[i]];
    forest.triangles[ahead_[i]] = triangles_[i];
  }
  forest.add(part, [&](uint32_t vertex) -> uint32_t {
    if (vertex - first < own) return vertex - first;
    return own + (std::ranges::lower_bound(ahead, vertex) - ahead.begin());
  });

  // A component that goes on gets its lowest vertex ahead as its root.
  auto& [parents, triangles] = forest;
  for (uint32_t place = own; place < parents.size(); ++place) {
    const uint32_t root = parents[place];
    if (root < own && parents[root] == root) {
      parents[root] = place;
      triangles[place] = std::exchange(triangles[root], 0);
    }
    parents[place] = (root < own ? parents[root] : root) - own;
  }
  for (uint32_t place = 0; place < own; ++place) {
    if (triangles[place] > 0) found_(triangles[place]);
  }
  roots_.assign(parents.begin() + own, parents.end());
  triangles_.assign(triangles.begin() + own, triangles.end());

  for (uint32_t place = 0; place < parents.size(); ++place) {
    if (place >= own) parents[place] += own;
    if (parents[place] < place) parents[place] = parents[parents[place]];
  }
  std::vector<uint32_t> of_open = std::exchange(ahead_, std::move(ahead));
  for (uint32_t& place : of_open) place = parents[place];
  return {std::move(parents), std::move(of_open), std::move(triangles)};
}

}  // namespace tsdf
