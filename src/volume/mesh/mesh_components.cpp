#include "volume/mesh/mesh_components.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/parallel.h"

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

  /// Joins each triangle's corners, which are at `place_of(vertex)`. This must come first.
  ///
  /// Triangles mostly come in the order of their vertices. So each thread takes a share of them and
  /// a range of places, and the few triangles that reach beyond a range are joined afterwards.
  template <typename PlaceOf>
  void join(std::span<const Triangle> all, const PlaceOf& place_of) {
    constexpr size_t kLeastShare = 1 << 15;
    const size_t shares = std::clamp<size_t>(all.size() / kLeastShare, 1, threadCount());
    const auto first_of = [&](size_t share) { return share * all.size() / shares; };
    std::vector<size_t> starts(shares + 1, parents.size());
    starts[0] = 0;
    for (size_t i = 1; i < shares; ++i)
      starts[i] = std::max<size_t>(starts[i - 1], place_of(all[first_of(i)].vertices[0]));

    const auto join_within = [&](size_t start, size_t end, const Triangle& triangle) {
      const uint32_t a = place_of(triangle.vertices[0]);
      const uint32_t b = place_of(triangle.vertices[1]);
      const uint32_t c = place_of(triangle.vertices[2]);
      if (std::min({a, b, c}) < start || std::max({a, b, c}) >= end) return false;
      unite(a, b);
      unite(a, c);
      ++triangles[a];
      return true;
    };
    std::vector<std::vector<uint32_t>> left_over(shares);
    parallelFor(shares, [&](size_t share) {
      for (size_t i = first_of(share), end = first_of(share + 1); i < end; ++i) {
        if (!join_within(starts[share], starts[share + 1], all[i])) left_over[share].push_back(i);
      }
    });
    for (const std::vector<uint32_t>& numbers : left_over) {
      for (const uint32_t i : numbers) join_within(0, parents.size(), all[i]);
    }
  }

  /// Makes each parent a root, the lowest of its component, and moves the counts to the roots.
  void flatten() {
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
  std::mutex mutex;
  parallelRanges(part.triangles.size(), 1 << 16, [&](size_t from, size_t to) {
    std::vector<uint32_t> found;
    for (const auto& [corners] : std::span(part.triangles).subspan(from, to - from)) {
      for (const uint32_t vertex : corners) {
        if (vertex >= end) found.push_back(vertex);
      }
    }
    const std::scoped_lock lock(mutex);
    named.insert(named.end(), found.begin(), found.end());
  });
  std::ranges::sort(named);
  std::vector<uint32_t> ahead;
  std::set_union(named.begin(), std::unique(named.begin(), named.end()),
                 std::ranges::lower_bound(earlier, end), earlier.end(), std::back_inserter(ahead));
  return ahead;
}

}  // namespace

std::vector<uint32_t> componentByVertex(size_t vertices, std::span<const Triangle> triangles) {
  Forest forest(vertices);
  forest.join(triangles, std::identity());
  forest.flatten();
  return {forest.parents.begin(), forest.parents.end()};
}

std::vector<uint32_t> componentSizeByVertex(const Mesh& mesh) {
  Forest forest(mesh.vertices.size());
  forest.join(mesh.triangles, std::identity());
  forest.flatten();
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
  forest.join(part.triangles, [&](uint32_t vertex) -> uint32_t {
    if (vertex - first < own) return vertex - first;
    return own + (std::ranges::lower_bound(ahead, vertex) - ahead.begin());
  });
  for (uint32_t i = 0, later = 0; i < ahead_.size(); ++i) {
    const bool is_own = ahead_[i] - first < own;
    while (!is_own && ahead[later] < ahead_[i]) ++later;
    // From here on, ahead_[i] is the vertex's place in the forest. Its root comes before it.
    ahead_[i] = is_own ? ahead_[i] - first : own + later;
    forest.unite(ahead_[i], ahead_[roots_[i]]);
    forest.triangles[ahead_[i]] += triangles_[i];
  }
  forest.flatten();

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
