#include "surface/editing/decimation.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/stopping.h"
#include "rules/shading.h"
#include "surface/editing/collapsible_mesh.h"
#include "surface/editing/error_bound.h"
#include "surface/editing/mesh_edits.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

/// A weighted sum of squared distances to planes, around the vertex that it belongs to. That keeps
/// it exact far from the origin.
struct Quadric {
  Mat3<double> products{};
  Double3 slope{};
  double here = 0;
  double weight = 0;

  /// Adds a plane through the vertex.
  void addPlane(Double3 normal, double plane_weight) {
    const Double3 scaled = normal * plane_weight;
    products = {products.x + scaled * normal.x, products.y + scaled * normal.y,
                products.z + scaled * normal.z};
    weight += plane_weight;
  }

  [[nodiscard]] double at(Double3 way_m) const {
    return dot(way_m, products * way_m + slope * 2.0) + here;
  }

  /// Takes over the planes of a vertex from which `way_m` leads here.
  void take(const Quadric& other, Double3 way_m) {
    products = {products.x + other.products.x, products.y + other.products.y,
                products.z + other.products.z};
    slope = slope + other.slope + other.products * way_m;
    here += other.at(way_m);
    weight += other.weight;
  }
};

class Decimator {
 public:
  Decimator(Mesh& mesh, const DecimationLimits& limits)
      : mesh_(mesh),
        collapsible_(mesh),
        spares_colors_(limits.spares_colors),
        quadrics_(mesh.vertices.size()),
        queued_costs_(mesh.vertices.size(), kNotQueued) {
    if (limits.max_error_m) bound_.emplace(mesh, collapsible_, *limits.max_error_m);
    for (const auto step : {&Decimator::addOwnPlanes, &Decimator::enqueueByCheapest}) {
      for (uint32_t vertex = 0; vertex < quadrics_.size(); ++vertex) {
        throwIfStopped(vertex);
        (this->*step)(vertex);
      }
    }
  }

  double run(size_t triangles, const TrianglesLeft& report) {
    size_t tries = 0;
    while (collapsible_.triangleCount() > triangles && !queue_.empty()) {
      const auto lowest = queue_.extract(queue_.begin());
      // Vertices in their own order lie near each other in memory.
      std::ranges::sort(lowest.mapped());
      for (const uint32_t vertex : lowest.mapped()) {
        if (collapsible_.triangleCount() <= triangles || queued_costs_[vertex] != lowest.key())
          continue;
        if (tries++ % 1024 == 0) {
          throwIfStopped();
          if (report) report(collapsible_.triangleCount());
        }
        queued_costs_[vertex] = kNotQueued;
        collapseCheapest(vertex, lowest.key());
      }
    }
    collapsible_.finish();
    return bound_ ? bound_->worstM() : std::sqrt(worst_square_m2_);
  }

 private:
  /// Costs are rounded to four steps an octave, and all of one step are taken in one sweep.
  using Cost = uint16_t;
  using Option = std::pair<Cost, uint32_t>;
  static constexpr Cost kNotQueued = UINT16_MAX;

  [[nodiscard]] Double3 wayM(uint32_t from, uint32_t to) const {
    return mesh_.vertices[to].position_m - mesh_.vertices[from].position_m;
  }

  void addOwnPlanes(uint32_t vertex) {
    collapsible_.findSpokes(vertex, spokes_);
    for (const uint32_t triangle : collapsible_.trianglesAt(vertex)) {
      const auto [a, b, c] = collapsible_.cornersM(triangle);
      const Double3 twice_area = cross(b - a, c - a);
      quadrics_[vertex].addPlane(normalized(twice_area), length(twice_area));
      // A plane that stands on each border edge keeps the outline.
      for (const auto [other, count] : spokes_) {
        if (count != 1 || !collapsible_.touches(triangle, other)) continue;
        const Double3 edge_m = wayM(vertex, other);
        quadrics_[vertex].addPlane(normalized(cross(edge_m, twice_area)), dot(edge_m, edge_m));
      }
    }
  }

  [[nodiscard]] Cost costOf(uint32_t from, uint32_t to) const {
    // Spreading white over black costs as much as leaving the surface by a quarter of the way.
    constexpr double kPerLevelSquared = 1.0 / (16 * 3 * 255 * 255);
    // A little of the length counts too, so that flat parts are thinned evenly.
    constexpr double kLengthShare = 1e-6;
    const auto color_of = [&](uint32_t vertex) {
      return levelsOf(mesh_.vertices[vertex].color).as<double>();
    };
    const Double3 way_m = wayM(from, to);
    const Double3 levels = spares_colors_ ? color_of(to) - color_of(from) : Double3{};
    const double cost = std::fabs(quadrics_[from].at(way_m)) +
                        quadrics_[from].weight * dot(way_m, way_m) *
                            (kLengthShare + kPerLevelSquared * dot(levels, levels));
    return static_cast<Cost>(std::bit_cast<uint64_t>(cost) >> 50);
  }

  /// Does nothing if the vertex is queued for less.
  void enqueue(uint32_t vertex, Cost cost) {
    if (cost >= queued_costs_[vertex]) return;
    queued_costs_[vertex] = cost;
    queue_[cost].push_back(vertex);
  }

  void enqueueByCheapest(uint32_t vertex) {
    collapsible_.findSpokes(vertex, spokes_);
    Cost cost = kNotQueued;
    for (const auto [other, count] : spokes_) cost = std::min(cost, costOf(vertex, other));
    enqueue(vertex, cost);
  }

  /// If the cheapest collapse that is allowed costs more than `due`, the vertex waits for its turn.
  void collapseCheapest(uint32_t from, Cost due) {
    collapsible_.findSpokes(from, spokes_);
    options_.clear();
    for (const auto [to, count] : spokes_) options_.emplace_back(costOf(from, to), to);
    std::ranges::sort(options_);
    for (const auto& [cost, to] : options_) {
      if (cost > due) return enqueue(from, cost);
      if (collapsible_.canCollapse(from, to) && (!bound_ || bound_->tryCollapse(from, to)))
        return collapse(from, to);
    }
  }

  void collapse(uint32_t from, uint32_t to) {
    Quadric& merged = quadrics_[to];
    merged.take(quadrics_[from], wayM(from, to));
    worst_square_m2_ = std::max(worst_square_m2_, merged.here / std::max(merged.weight, 1e-300));
    collapsible_.collapse(from, to);
    // The old neighbours of `from` have a new edge, and those that were stuck have new chances.
    for (const auto& [cost, neighbor] : options_) {
      const bool looks_again = neighbor == to || queued_costs_[neighbor] == kNotQueued;
      looks_again ? enqueueByCheapest(neighbor) : enqueue(neighbor, costOf(neighbor, to));
    }
  }

  Mesh& mesh_;
  CollapsibleMesh collapsible_;
  bool spares_colors_;
  std::optional<ErrorBound> bound_;
  std::vector<Quadric> quadrics_;
  /// An entry of the queue with another cost than this is out of date.
  std::vector<Cost> queued_costs_;
  std::map<Cost, std::vector<uint32_t>> queue_;
  double worst_square_m2_ = 0;
  std::vector<CollapsibleMesh::Spoke> spokes_;
  std::vector<Option> options_;
};

}  // namespace

double decimateMesh(Mesh& mesh, const DecimationLimits& limits, const TrianglesLeft& report) {
  const size_t before = mesh.triangles.size();
  if (report) report(before);
  const double error_m = Decimator(mesh, limits).run(limits.triangles, report);
  dropUnusedVertices(mesh);
  // The normal of a rounded edge would shade all of a large flat triangle that ends there.
  if (mesh.triangles.size() < before) computeNormals(mesh);
  return error_m;
}

}  // namespace tsdf
