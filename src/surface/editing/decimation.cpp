// The mesh is thinned in rounds. Each cuts space into cells, and in all of them at once makes the
// collapses that cost no more than the round's ceiling. A vertex with a neighbour in another cell
// waits for the next round, whose cells lie elsewhere. So no seam is left, the cheapest collapses
// still come first all over the mesh, and the result does not depend on the threads.

#include "surface/editing/decimation.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>

#include "base/parallel.h"
#include "base/prefetch.h"
#include "base/random.h"
#include "base/stopping.h"
#include "rules/shading.h"
#include "surface/editing/collapsible_mesh.h"
#include "surface/editing/error_bound.h"
#include "surface/editing/keep_if.h"
#include "surface/editing/mesh_edits.h"
#include "surface/editing/quadric.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

struct DecimationRule {
  /// Spreading white over black costs as much as leaving the surface by a quarter of the way.
  static constexpr float kCostPerLevelSquared = 1.0F / (16 * 3 * 255 * 255);
  /// A little of the length counts too, so that flat parts are thinned evenly.
  static constexpr float kLengthShare = 1e-6F;
  /// A round's ceiling lies above this share of the vertices.
  static constexpr double kDueShare = 0.5;
  /// A cell is so many mean spacings of the vertices wide. About a fifth of them then wait.
  static constexpr double kCellSpacings = 24;
  /// Cells are hashed to regions, of which there is one for so many vertices. Few share theirs.
  static constexpr size_t kVerticesPerRegion = 128;
  /// After a round that tried fewer vertices, the rest is done in one region.
  static constexpr size_t kFewestTries = 200;
};

/// Costs are rounded to four steps an octave, so that a vertex seldom has to queue again.
using Cost = uint16_t;
constexpr Cost kMostCost = 1023;
/// A vertex with no collapse that is allowed, and one that has gone.
constexpr Cost kStuck = kMostCost + 1;
constexpr Cost kRemoved = kMostCost + 2;

/// What all regions share. Each changes only what belongs to its own vertices.
struct Decimation {
  Decimation(Mesh& whole, const DecimationLimits& wanted)
      : mesh(whole),
        limits(wanted),
        collapsible(whole),
        quadrics(mesh.vertices.size()),
        costs(mesh.vertices.size()),
        regions(mesh.vertices.size()) {
    if (limits.max_error_m) removed.emplace(mesh);
    forEachFan(mesh, collapsible.edges(), [&](const Fan& fan) {
      quadrics[fan.hub] = quadricOf(fan);
      costs[fan.hub] = leastCostOf(fan);
    });
  }

  /// The order of the costs jumps all over a region, so its vertices are asked for in one sweep.
  void prefetch(uint32_t vertex) const {
    prefetchLine(&mesh.vertices[vertex]);
    prefetchLine(&quadrics[vertex]);
    collapsible.edges().prefetch(vertex);
  }

  [[nodiscard]] Float3 wayM(uint32_t from, uint32_t to) const {
    return (mesh.vertices[to].position_m - mesh.vertices[from].position_m).as<float>();
  }

  [[nodiscard]] Quadric quadricOf(const Fan& fan) const {
    Quadric quadric{};
    for (const Wedge& wedge : fan.wedges) {
      const Float3 twice_area = cross(wayM(fan.hub, wedge.next), wayM(fan.hub, wedge.last));
      const Float3 normal = normalized(twice_area);
      quadric.addPlane(normal, length(twice_area));
      // A plane that stands on each border edge keeps the outline.
      for (const Fan::Spoke& spoke : fan.spokes) {
        if (!spoke.isOnBorder() || !wedge.touches(spoke.vertex)) continue;
        const Float3 edge_m = wayM(fan.hub, spoke.vertex);
        quadric.addPlane(normalized(cross(edge_m, normal)), dot(edge_m, edge_m));
      }
    }
    return quadric;
  }

  [[nodiscard]] Cost costOf(uint32_t from, uint32_t to) const {
    float length_share = DecimationRule::kLengthShare;
    if (limits.spares_colors) {
      const Float3 levels = levelsOf(mesh.vertices[to].color) - levelsOf(mesh.vertices[from].color);
      length_share += DecimationRule::kCostPerLevelSquared * dot(levels, levels);
    }
    const Float3 way_m = wayM(from, to);
    const float cost = std::fabs(quadrics[from].at(way_m)) +
                       quadrics[from].weight * dot(way_m, way_m) * length_share;
    return static_cast<Cost>(std::bit_cast<uint32_t>(cost) >> 21 & kMostCost);
  }

  [[nodiscard]] Cost leastCostOf(const Fan& fan) const {
    Cost cost = kStuck;
    for (const Fan::Spoke& spoke : fan.spokes) cost = std::min(cost, costOf(fan.hub, spoke.vertex));
    return cost;
  }

  const Mesh& mesh;
  const DecimationLimits& limits;
  CollapsibleMesh collapsible;
  std::optional<RemovedVertices> removed;
  /// These are by vertex. No collapse of a vertex that is allowed is cheaper than its cost.
  Array<Quadric> quadrics;
  Array<Cost> costs;
  Array<uint32_t> regions;
};

/// What was done in one region, or in several.
struct Tally {
  size_t tries = 0;
  size_t triangles = 0;
  double error_m = 0;

  Tally operator+(const Tally& more) const {
    return {tries + more.tries, triangles + more.triangles, std::max(error_m, more.error_m)};
  }
};

/// Makes the collapses of one region that cost no more than a ceiling, the cheapest first.
class RegionDecimator {
 public:
  RegionDecimator(Decimation& shared, Cost ceiling) : shared_(shared), ceiling_(ceiling) {
    if (shared.removed && shared.limits.max_error_m)
      bound_.emplace(shared.mesh, *shared.removed, *shared.limits.max_error_m);
  }

  /// Starts from these vertices, and ends once it has removed so many triangles, or one more.
  Tally run(std::span<const uint32_t> vertices, size_t triangles) {
    for (const uint32_t vertex : vertices) {
      shared_.prefetch(vertex);
      enqueue(vertex, shared_.costs[vertex]);
    }
    while (tally_.triangles < triangles && !queue_.empty()) {
      const auto cost = static_cast<Cost>(queue_.top() >> 32);
      const auto vertex = static_cast<uint32_t>(queue_.top());
      queue_.pop();
      if (cost != shared_.costs[vertex]) continue;
      fan_.gather(shared_.collapsible.edges(), vertex);
      if (!isFanInRegion()) continue;
      throwIfStopped(++tally_.tries);
      collapseCheapest(cost);
    }
    if (bound_) tally_.error_m = bound_->worstM();
    return tally_;
  }

 private:
  [[nodiscard]] bool isFanInRegion() const {
    return std::ranges::all_of(fan_.spokes, [&](const Fan::Spoke& spoke) {
      return shared_.regions[spoke.vertex] == shared_.regions[fan_.hub];
    });
  }

  void enqueue(uint32_t vertex, Cost cost) {
    shared_.costs[vertex] = cost;
    if (cost <= ceiling_) queue_.push(uint64_t{cost} << 32 | vertex);
  }

  /// If the cheapest collapse that is allowed costs more than `due`, the hub waits for its turn.
  void collapseCheapest(Cost due) {
    spoke_costs_.clear();
    for (const Fan::Spoke& spoke : fan_.spokes)
      spoke_costs_.push_back(shared_.costOf(fan_.hub, spoke.vertex));
    while (true) {
      const auto cheapest = std::ranges::min_element(spoke_costs_);
      if (*cheapest > due) return enqueue(fan_.hub, *cheapest);
      const Fan::Spoke to = fan_.spokes[cheapest - spoke_costs_.begin()];
      if (shared_.collapsible.canCollapse(fan_, to) &&
          (!bound_ || bound_->tryCollapse(fan_, to.vertex)))
        return collapse(to);
      *cheapest = kStuck;
    }
  }

  void collapse(Fan::Spoke to) {
    Quadric& merged = shared_.quadrics[to.vertex];
    merged.take(shared_.quadrics[fan_.hub], shared_.wayM(fan_.hub, to.vertex));
    if (merged.here > 0)
      tally_.error_m = std::max<double>(tally_.error_m, std::sqrt(merged.here / merged.weight));
    shared_.collapsible.collapse(fan_, to.vertex);
    shared_.costs[fan_.hub] = kRemoved;
    tally_.triangles += to.triangles;
    // The hub's old neighbours have a new edge, and those that were stuck have new chances.
    for (const auto [neighbor, triangles] : fan_.spokes) {
      if (neighbor == to.vertex || shared_.costs[neighbor] == kStuck) {
        neighbors_fan_.gather(shared_.collapsible.edges(), neighbor);
        enqueue(neighbor, shared_.leastCostOf(neighbors_fan_));
      } else if (const Cost cost = shared_.costOf(neighbor, to.vertex);
                 cost < shared_.costs[neighbor]) {
        enqueue(neighbor, cost);
      }
    }
  }

  Decimation& shared_;
  Cost ceiling_;
  std::optional<ErrorBound> bound_;
  /// An entry is a cost and a vertex. It is out of date if the vertex has another cost.
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> queue_;
  Fan fan_;
  Fan neighbors_fan_;
  std::vector<Cost> spoke_costs_;
  Tally tally_;
};

class Decimator {
 public:
  Decimator(Mesh& mesh, const DecimationLimits& limits)
      : shared_(mesh, limits), area_m2_(areaM2Of(mesh)), left_(mesh.vertices.size()) {
    std::iota(left_.begin(), left_.end(), 0U);
  }

  double run(const TrianglesLeft& report) {
    while (true) {
      if (report) report(trianglesLeft());
      if (runRound() < DecimationRule::kFewestTries) break;
    }
    for (const uint32_t vertex : left_) shared_.regions[vertex] = 0;
    done_ = done_ + RegionDecimator(shared_, kMostCost).run(left_, trianglesToGo());
    shared_.collapsible.finish();
    return done_.error_m;
  }

 private:
  [[nodiscard]] size_t trianglesLeft() const {
    return shared_.mesh.triangles.size() - done_.triangles;
  }
  [[nodiscard]] size_t trianglesToGo() const {
    return trianglesLeft() - std::min(trianglesLeft(), shared_.limits.triangles);
  }

  /// Returns the count of vertices that were tried.
  size_t runRound() {
    const Cost ceiling = chooseCeiling();
    std::vector<std::vector<uint32_t>> due(cutIntoRegions());
    Array<uint32_t> all_due = left_;
    keepIf(all_due, [&](size_t i) { return shared_.costs[all_due[i]] <= ceiling; });
    for (const uint32_t vertex : all_due) due[shared_.regions[vertex]].push_back(vertex);
    std::erase_if(due, [](const auto& vertices) { return vertices.empty(); });
    std::ranges::sort(due, std::greater(), [](const auto& vertices) { return vertices.size(); });

    std::vector<Tally> tallies(due.size());
    parallelForInOrder(due.size(), [&](size_t i) {
      // A region may go one triangle past what it is asked for, but not past its share.
      const size_t share = trianglesToGo() * due[i].size() / all_due.size();
      if (share > 1) tallies[i] = RegionDecimator(shared_, ceiling).run(due[i], share - 1);
    });
    const Tally round = std::accumulate(tallies.begin(), tallies.end(), Tally{});
    done_ = done_ + round;
    keepIf(left_, [&](size_t i) { return shared_.costs[left_[i]] != kRemoved; });
    return round.tries;
  }

  /// Near the wanted count, no more vertices are due than may go. Each takes two triangles along.
  [[nodiscard]] Cost chooseCeiling() const {
    std::vector<size_t> counts(kStuck + 1);
    for (const uint32_t vertex : left_) ++counts[shared_.costs[vertex]];
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    const auto share = static_cast<size_t>(DecimationRule::kDueShare * counts[kMostCost]);
    return static_cast<Cost>(
        std::ranges::lower_bound(counts, std::min(share, trianglesToGo() / 2)) - counts.begin());
  }

  /// Returns the count of regions.
  size_t cutIntoRegions() {
    const size_t count = left_.size() / DecimationRule::kVerticesPerRegion + 1;
    const double cells_per_m =
        std::sqrt(static_cast<double>(left_.size()) / area_m2_) / DecimationRule::kCellSpacings;
    const Double3 shift{random_.uniform(), random_.uniform(), random_.uniform()};
    parallelFor(left_.size(), kVerticesPerTask, [&](size_t i) {
      const Double3 place = shared_.mesh.vertices[left_[i]].position_m * cells_per_m + shift;
      uint64_t hash = 0;
      for (const double cells : {place.x, place.y, place.z})
        hash = Random(hash ^ std::bit_cast<uint64_t>(std::floor(cells))).bits();
      shared_.regions[left_[i]] = static_cast<uint32_t>(hash % count);
    });
    return count;
  }

  Decimation shared_;
  double area_m2_;
  /// The vertices that have not been removed.
  Array<uint32_t> left_;
  Tally done_;
  Random random_{0};
};

}  // namespace

double decimateMesh(Mesh& mesh, const DecimationLimits& limits, const TrianglesLeft& report) {
  const size_t before = mesh.triangles.size();
  const double error_m = Decimator(mesh, limits).run(report);
  dropUnusedVertices(mesh);
  // The normal of a rounded edge would shade all of a large flat triangle that ends there.
  if (mesh.triangles.size() < before) computeNormals(mesh);
  return error_m;
}

}  // namespace tsdf
