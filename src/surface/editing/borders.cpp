#include "surface/editing/borders.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/stopping.h"
#include "surface/editing/collapsible_mesh.h"
#include "surface/editing/mesh_edits.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

using Spoke = CollapsibleMesh::Spoke;

struct BorderRule {
  /// So many rounds blur a border over about three edges to each side, which takes out steps of
  /// one voxel.
  static constexpr int kRounds = 16;
  /// The vertices up to so many edges from a border make way for it.
  static constexpr int kYieldingRings = 2;
  /// A move may leave a triangle this high for its longest side, as seen along the vertex's normal.
  /// None so turns over, or becomes a sliver.
  static constexpr double kLeastStoutness = 0.1;
};

bool isBorderEdge(const Spoke& spoke) { return spoke.triangles == 1; }

std::vector<uint32_t> borderVertices(const Mesh& mesh, const CollapsibleMesh& connected) {
  std::vector<uint32_t> vertices;
  std::vector<Spoke> spokes;
  for (uint32_t vertex = 0; vertex < mesh.vertices.size(); ++vertex) {
    throwIfStopped(vertex);
    connected.findSpokes(vertex, spokes);
    if (std::ranges::any_of(spokes, isBorderEdge)) vertices.push_back(vertex);
  }
  return vertices;
}

/// An ear is a triangle with two edges on a border, which a straight border would flatten.
void dropEars(Mesh& mesh) {
  std::vector<uint32_t> triangles_at(mesh.vertices.size());
  for (const Triangle& triangle : mesh.triangles) {
    for (const uint32_t vertex : triangle.vertices) ++triangles_at[vertex];
  }
  std::erase_if(mesh.triangles, [&](const Triangle& triangle) {
    return std::ranges::count(triangle.vertices, 1U,
                              [&](uint32_t vertex) { return triangles_at[vertex]; }) == 1;
  });
  dropUnusedVertices(mesh);
}

class BorderSmoother {
 public:
  explicit BorderSmoother(Mesh& mesh) : mesh_(mesh), connected_(mesh) {
    std::vector<uint32_t> ring = borderVertices(mesh, connected_);
    std::vector<bool> is_listed(mesh.vertices.size());
    for (const uint32_t vertex : ring) is_listed[vertex] = true;
    std::vector<Spoke> spokes;
    for (int depth = 0; depth <= BorderRule::kYieldingRings; ++depth) {
      for (const uint32_t vertex : std::exchange(ring, {})) {
        connected_.findSpokes(vertex, spokes);
        const size_t first = neighbors_.size();
        for (const Spoke& spoke : spokes) {
          if (depth > 0 || isBorderEdge(spoke)) neighbors_.push_back(spoke.vertex);
          if (!is_listed[spoke.vertex]) ring.push_back(spoke.vertex);
          is_listed[spoke.vertex] = true;
        }
        movers_.push_back({vertex, depth == 0, first, neighbors_.size()});
      }
    }
    // Vertices in their own order lie near each other in memory.
    std::ranges::sort(movers_, {}, &Mover::vertex);
  }

  void run() {
    for (int round = 0; round < BorderRule::kRounds; ++round) {
      throwIfStopped();
      for (const Mover& mover : movers_) tryMove(mover.vertex, pullOnM(mover) * 0.5);
    }
  }

 private:
  /// A vertex on a border or near one, and its stretch of `neighbors_`.
  struct Mover {
    uint32_t vertex;
    bool is_on_border;
    size_t first;
    size_t end;
  };

  /// A vertex of a border is drawn to its neighbours on that. Any other is drawn to all of its
  /// neighbours, but only along the surface, which so keeps its shape.
  [[nodiscard]] Double3 pullOnM(const Mover& mover) const {
    const Vertex& own = mesh_.vertices[mover.vertex];
    Double3 pull_m{};
    for (size_t i = mover.first; i < mover.end; ++i)
      pull_m = pull_m + (mesh_.vertices[neighbors_[i]].position_m - own.position_m);
    pull_m = pull_m / static_cast<double>(mover.end - mover.first);
    const Double3 normal = own.normal.as<double>();
    return mover.is_on_border ? pull_m : pull_m - normal * dot(pull_m, normal);
  }

  [[nodiscard]] double leastStoutnessAt(uint32_t vertex) const {
    const Double3 normal = mesh_.vertices[vertex].normal.as<double>();
    double least = 1;
    for (const uint32_t triangle : connected_.trianglesAt(vertex)) {
      const auto [a, b, c] = cornersM(mesh_, mesh_.triangles[triangle]);
      const double longest_m2 =
          std::max({dot(b - a, b - a), dot(c - b, c - b), dot(a - c, a - c), 1e-300});
      least = std::min(least, dot(normal, cross(b - a, c - a)) / longest_m2);
    }
    return least;
  }

  void tryMove(uint32_t vertex, Double3 way_m) {
    Double3& position_m = mesh_.vertices[vertex].position_m;
    const Double3 start_m = std::exchange(position_m, position_m + way_m);
    const double after = leastStoutnessAt(vertex);
    if (after >= BorderRule::kLeastStoutness) return;
    // Marching cubes leave slivers. Beside one, a move need only make things no worse.
    position_m = start_m;
    if (after >= leastStoutnessAt(vertex)) position_m = start_m + way_m;
  }

  Mesh& mesh_;
  CollapsibleMesh connected_;
  std::vector<Mover> movers_;
  std::vector<uint32_t> neighbors_;
};

}  // namespace

std::vector<Rim> findRims(const Mesh& mesh, const EdgeIndex& edges) {
  std::multimap<uint32_t, uint32_t> steps;
  for (uint32_t edge = 0; edge < 3 * mesh.triangles.size(); ++edge) {
    throwIfStopped(edge);
    if (edges.twinOf(edge) == kNoEdge)
      steps.emplace(endOfEdge(mesh, edge), startOfEdge(mesh, edge));
  }
  std::vector<Rim> rims;
  while (!steps.empty()) {
    throwIfStopped(rims.size());
    Rim path{steps.begin()->first};
    std::map<uint32_t, size_t> places{{path[0], 0}};
    while (steps.contains(path.back())) {
      const uint32_t next = steps.extract(steps.lower_bound(path.back())).mapped();
      const auto [place, is_new] = places.emplace(next, path.size());
      if (is_new) {
        path.push_back(next);
        continue;
      }
      const Rim& rim = rims.emplace_back(path.begin() + place->second, path.end());
      path.resize(place->second + 1);
      for (const uint32_t vertex : std::span(rim).subspan(1)) places.erase(vertex);
    }
  }
  return rims;
}

Double3 facingOf(const Mesh& mesh, const Rim& rim) {
  Double3 sum{};
  for (size_t i = 2; i < rim.size(); ++i)
    sum = sum + facingOf(mesh, Triangle{{rim[0], rim[i - 1], rim[i]}});
  return sum;
}

void smoothBorders(Mesh& mesh) {
  dropEars(mesh);
  BorderSmoother(mesh).run();
}

void extendBordersTo(std::span<const Backdrop> backdrops, double voxel_size_m, Mesh& mesh) {
  if (backdrops.empty()) return;
  for (const uint32_t vertex : borderVertices(mesh, CollapsibleMesh(mesh))) {
    Double3& position_m = mesh.vertices[vertex].position_m;
    for (const Backdrop& backdrop : backdrops) {
      if (backdrop.isBesideCut(position_m, voxel_size_m)) position_m = backdrop.footOf(position_m);
    }
  }
}

}  // namespace tsdf
