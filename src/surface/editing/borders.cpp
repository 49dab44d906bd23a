#include "surface/editing/borders.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/stopping.h"
#include "surface/editing/mesh_edits.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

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

/// For each vertex, the count of edges to the nearest border, or kFar beyond the yielding rings.
constexpr uint8_t kFar = BorderRule::kYieldingRings + 1;
std::vector<uint8_t> ringByVertex(const Mesh& mesh, const EdgeIndex& edges) {
  std::vector<uint8_t> rings = flagBorderVertices(mesh, edges);
  for (uint8_t& ring : rings) ring = ring != 0 ? 0 : kFar;
  for (int step = 0; step < BorderRule::kYieldingRings; ++step) {
    const std::vector<uint8_t> before = rings;
    parallelFor(rings.size(), kVerticesPerTask, [&](size_t i) {
      edges.forEachWedge(static_cast<uint32_t>(i), [&](const Wedge& wedge) {
        rings[i] = std::min<uint8_t>(rings[i], before[wedge.next] + 1);
      });
    });
  }
  return rings;
}

/// Sorts the vertices on a border or near one into groups that hold no two neighbours, by greedy
/// graph colouring. The vertices of a group can so move at the same time.
std::vector<std::vector<uint32_t>> groupsOfMovers(const EdgeIndex& edges,
                                                  std::span<const uint8_t> rings) {
  std::vector<std::vector<uint32_t>> groups(16);
  std::vector<uint16_t> group_bits(rings.size());
  for (uint32_t vertex = 0; vertex < rings.size(); ++vertex) {
    throwIfStopped(vertex);
    if (rings[vertex] == kFar) continue;
    uint16_t taken = 0;
    edges.forEachWedge(vertex, [&](const Wedge& wedge) {
      taken |= group_bits[wedge.next] | group_bits[wedge.last];
    });
    // A vertex with a neighbour in every group stays where it is.
    const size_t group = std::countr_one(taken);
    if (group == groups.size()) continue;
    group_bits[vertex] = static_cast<uint16_t>(1U << group);
    groups[group].push_back(vertex);
  }
  return groups;
}

/// A vertex of a border is drawn to its neighbours on that. Any other is drawn to all of its
/// neighbours, but only along the surface, which so keeps its shape.
Double3 pullOnM(const Mesh& mesh, const Fan& fan) {
  const Vertex& own = mesh.vertices[fan.hub];
  const bool is_on_border = std::ranges::any_of(fan.spokes, &Fan::Spoke::isOnBorder);
  Double3 pull_m{};
  double count = 0;
  for (const Fan::Spoke& spoke : fan.spokes) {
    if (is_on_border && !spoke.isOnBorder()) continue;
    pull_m = pull_m + (mesh.vertices[spoke.vertex].position_m - own.position_m);
    ++count;
  }
  pull_m = pull_m / count;
  const Double3 normal = own.normal.as<double>();
  return is_on_border ? pull_m : pull_m - normal * dot(pull_m, normal);
}

/// Of the fan's triangles, as they would be with its hub at that place.
double leastStoutnessOf(const Mesh& mesh, const Fan& fan, Double3 hub_m) {
  const Double3 normal = mesh.vertices[fan.hub].normal.as<double>();
  double least = 1;
  for (const Wedge& wedge : fan.wedges) {
    const Double3 a = mesh.vertices[wedge.next].position_m - hub_m;
    const Double3 b = mesh.vertices[wedge.last].position_m - hub_m;
    const double longest_m2 = std::max({dot(a, a), dot(b, b), dot(b - a, b - a), 1e-300});
    least = std::min(least, dot(normal, cross(a, b)) / longest_m2);
  }
  return least;
}

void tryMove(const Fan& fan, Mesh& mesh) {
  Double3& position_m = mesh.vertices[fan.hub].position_m;
  const Double3 goal_m = position_m + pullOnM(mesh, fan) * 0.5;
  const double after = leastStoutnessOf(mesh, fan, goal_m);
  // Marching cubes leave slivers. Beside one, a move need only make things no worse.
  if (after >= BorderRule::kLeastStoutness || after >= leastStoutnessOf(mesh, fan, position_m))
    position_m = goal_m;
}

/// For each edge, 1 if it has no twin, and otherwise 0.
std::vector<uint8_t> flagBorderEdges(const Mesh& mesh, const EdgeIndex& edges) {
  std::vector<uint8_t> is_on_border(3 * mesh.triangles.size());
  parallelFor(is_on_border.size(), 6 * kVerticesPerTask, [&](size_t edge) {
    is_on_border[edge] = edges.twinOf(static_cast<uint32_t>(edge)) == kNoEdge ? 1 : 0;
  });
  return is_on_border;
}

}  // namespace

std::vector<Rim> findRims(const Mesh& mesh, const EdgeIndex& edges) {
  std::vector<uint8_t> is_left = flagBorderEdges(mesh, edges);
  const auto edge_left_at = [&](uint32_t vertex) {
    uint32_t edge = kNoEdge;
    edges.forEachWedge(vertex, [&](const Wedge& wedge) {
      if (is_left[wedge.edge] != 0) edge = wedge.edge;
    });
    return edge;
  };
  std::vector<Rim> rims;
  std::vector<bool> is_on_path(mesh.vertices.size());
  for (uint32_t first = 0; first < is_left.size(); ++first) {
    if (is_left[first] == 0) continue;
    throwIfStopped(rims.size());
    Rim path;
    for (uint32_t edge = first; edge != kNoEdge; edge = edge_left_at(endOfEdge(mesh, edge))) {
      is_left[edge] = 0;
      path.push_back(startOfEdge(mesh, edge));
      is_on_path[path.back()] = true;
      if (!is_on_path[endOfEdge(mesh, edge)]) continue;
      // The path has closed a loop. A lid would run along that the other way.
      Rim& rim = rims.emplace_back();
      for (; is_on_path[endOfEdge(mesh, edge)]; path.pop_back()) {
        rim.push_back(path.back());
        is_on_path[path.back()] = false;
      }
    }
    for (const uint32_t vertex : path) is_on_path[vertex] = false;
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
  const EdgeIndex edges(mesh);
  const auto groups = groupsOfMovers(edges, ringByVertex(mesh, edges));
  for (int round = 0; round < BorderRule::kRounds; ++round) {
    for (const std::span<const uint32_t> group : groups) {
      parallelRanges(group.size(), 256, [&](size_t begin, size_t end) {
        Fan fan;
        for (const uint32_t vertex : group.subspan(begin, end - begin)) {
          fan.gather(edges, vertex);
          tryMove(fan, mesh);
        }
      });
    }
  }
}

void extendBordersTo(std::span<const Backdrop> backdrops, double voxel_size_m, Mesh& mesh) {
  if (backdrops.empty()) return;
  const std::vector<uint8_t> is_on_border = flagBorderVertices(mesh, EdgeIndex(mesh));
  for (size_t vertex = 0; vertex < is_on_border.size(); ++vertex) {
    if (is_on_border[vertex] == 0) continue;
    Double3& position_m = mesh.vertices[vertex].position_m;
    for (const Backdrop& backdrop : backdrops) {
      if (backdrop.isBesideCut(position_m, voxel_size_m)) position_m = backdrop.footOf(position_m);
    }
  }
}

}  // namespace tsdf
