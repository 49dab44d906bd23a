#include "surface/editing/borders.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/stopping.h"
#include "surface/editing/keep_if.h"
#include "surface/editing/mesh_edits.h"
#include "surface/editing/triangle_shape.h"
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
  keepIf(mesh.triangles, [&](size_t i) {
    return std::ranges::count(mesh.triangles[i].vertices, 1U,
                              [&](uint32_t vertex) { return triangles_at[vertex]; }) != 1;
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

/// Some vertices that may move at the same time. It keeps what is around them, since finding that
/// again in each round would take longer than moving them.
class Movers {
 public:
  Movers() = default;
  Movers(const EdgeIndex& edges, std::span<const uint32_t> vertices) {
    Fan fan;
    for (const uint32_t vertex : vertices) {
      fan.gather(edges, vertex);
      const bool is_on_border = std::ranges::any_of(fan.spokes, &Fan::Spoke::isOnBorder);
      for (const Fan::Spoke& spoke : fan.spokes) {
        if (!is_on_border || spoke.isOnBorder()) pullers_.push_back(spoke.vertex);
      }
      for (const Wedge& wedge : fan.wedges) far_sides_.push_back({wedge.next, wedge.last});
      movers_.push_back({vertex, static_cast<uint32_t>(pullers_.size()),
                         static_cast<uint32_t>(far_sides_.size()), is_on_border});
    }
    pullers_.shrink_to_fit();
    far_sides_.shrink_to_fit();
  }

  void tryMoves(Mesh& mesh) const {
    for (Mover last{}; const Mover& mover : movers_) {
      Vertex& own = mesh.vertices[mover.vertex];
      const std::span pullers(pullers_.data() + last.pullers_end,
                              pullers_.data() + mover.pullers_end);
      const std::span sides(far_sides_.data() + last.sides_end,
                            far_sides_.data() + mover.sides_end);
      const Double3 normal = own.normal.as<double>();
      Double3 pull_m = meanWayM(mesh, own.position_m, pullers);
      if (!mover.is_on_border) pull_m = pull_m - normal * dot(pull_m, normal);
      const Double3 goal_m = own.position_m + pull_m * 0.5;
      const double after = leastStoutnessOf(mesh, sides, goal_m, normal);
      // Marching cubes leave slivers. Beside one, a move need only make things no worse.
      if (after >= BorderRule::kLeastStoutness ||
          after >= leastStoutnessOf(mesh, sides, own.position_m, normal))
        own.position_m = goal_m;
      last = mover;
    }
  }

 private:
  /// A vertex of a border is drawn to its neighbours on that. Any other is drawn to all of its
  /// neighbours, but only along the surface, which so keeps its shape.
  struct Mover {
    uint32_t vertex;
    uint32_t pullers_end;
    uint32_t sides_end;
    bool is_on_border;
  };
  /// The other two corners of one of a mover's triangles.
  using FarSide = std::array<uint32_t, 2>;

  static Double3 meanWayM(const Mesh& mesh, Double3 from_m, std::span<const uint32_t> to) {
    Double3 sum_m{};
    for (const uint32_t vertex : to) sum_m = sum_m + (mesh.vertices[vertex].position_m - from_m);
    return sum_m / static_cast<double>(to.size());
  }

  /// Of a mover's triangles, as they would be with it at that place.
  static double leastStoutnessOf(const Mesh& mesh, std::span<const FarSide> sides, Double3 place_m,
                                 Double3 normal) {
    double least = 1;
    for (const auto [next, last] : sides) {
      const TriangleShape shape(mesh.vertices[next].position_m - place_m,
                                mesh.vertices[last].position_m - place_m);
      least = std::min(least, shape.stoutnessAlong(normal));
    }
    return least;
  }

  std::vector<Mover> movers_;
  std::vector<uint32_t> pullers_;
  std::vector<FarSide> far_sides_;
};

/// Splits a group into the tasks of the threads.
std::vector<Movers> tasksOf(const EdgeIndex& edges, std::span<const uint32_t> group) {
  constexpr size_t kMoversPerTask = 256;
  std::vector<Movers> tasks(divideRoundingUp(group.size(), kMoversPerTask));
  parallelFor(tasks.size(), [&](size_t i) {
    const std::span rest = group.subspan(i * kMoversPerTask);
    tasks[i] = Movers(edges, rest.first(std::min(rest.size(), kMoversPerTask)));
  });
  return tasks;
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
  for (auto first = is_left.begin();
       (first = std::find(first, is_left.end(), 1)) != is_left.end();) {
    throwIfStopped(rims.size());
    Rim path;
    for (auto edge = static_cast<uint32_t>(first - is_left.begin()); edge != kNoEdge;
         edge = edge_left_at(endOfEdge(mesh, edge))) {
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
  std::vector<std::vector<Movers>> groups;
  for (const std::vector<uint32_t>& group : groupsOfMovers(edges, ringByVertex(mesh, edges)))
    groups.push_back(tasksOf(edges, group));
  for (int round = 0; round < BorderRule::kRounds; ++round) {
    for (const std::vector<Movers>& tasks : groups)
      parallelFor(tasks.size(), [&](size_t i) { tasks[i].tryMoves(mesh); });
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
