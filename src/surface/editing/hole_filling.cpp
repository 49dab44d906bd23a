#include "surface/editing/hole_filling.h"

#include <set>

#include "base/stopping.h"
#include "surface/editing/borders.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

bool isAtMostAcross(const Mesh& mesh, const Rim& rim, double most_m) {
  return std::ranges::all_of(rim, [&](uint32_t a) {
    throwIfStopped(a);
    return std::ranges::all_of(rim, [&](uint32_t b) {
      const Double3 gap_m = mesh.vertices[a].position_m - mesh.vertices[b].position_m;
      return dot(gap_m, gap_m) <= most_m * most_m;
    });
  });
}

/// Cuts corners off a rim until it is closed, the soundest and shortest cut first.
class EarClipper {
 public:
  EarClipper(Mesh& mesh, const EdgeIndex& edges) : mesh_(mesh), edges_(edges) {}

  void close(Rim rim) {
    rim_ = std::move(rim);
    normal_ = normalized(facingOf(mesh_, rim_));
    std::vector<Cost> costs(rim_.size());
    for (size_t i = 0; i < costs.size(); ++i) costs[i] = costAt(i);
    while (rim_.size() > 3) {
      const auto at = std::ranges::min_element(costs) - costs.begin();
      if (costs[at].first == Fault::kEdgeExists) return closeWithHub();
      const Triangle ear = earAt(at);
      mesh_.triangles.push_back(ear);
      cuts_.insert(std::minmax(ear.vertices[0], ear.vertices[2]));
      rim_.erase(rim_.begin() + at);
      costs.erase(costs.begin() + at);
      for (const size_t beside : {at % rim_.size(), (at + rim_.size() - 1) % rim_.size()})
        costs[beside] = costAt(beside);
    }
    mesh_.triangles.push_back(earAt(1));
  }

 private:
  /// What is wrong with a cut, from the least to the worst.
  enum class Fault : uint8_t { kNone, kCoversRim, kFacesBack, kFlat, kEdgeExists };
  using Cost = std::pair<Fault, double>;

  [[nodiscard]] Triangle earAt(size_t i) const {
    return {{rim_[(i + rim_.size() - 1) % rim_.size()], rim_[i], rim_[(i + 1) % rim_.size()]}};
  }

  [[nodiscard]] Fault faultOf(const Triangle& ear) const {
    const auto [before, tip, after] = ear.vertices;
    if (edges_.find(before, after) != kNoEdge || edges_.find(after, before) != kNoEdge ||
        cuts_.contains(std::minmax(before, after)))
      return Fault::kEdgeExists;
    const std::array<Double3, 3> corners_m = cornersM(mesh_, ear);
    const Double3 facing = facingOf(mesh_, ear);
    const double cut_m = length(corners_m[2] - corners_m[0]);
    if (length(facing) < 0.02 * cut_m * cut_m) return Fault::kFlat;
    if (dot(facing, normal_) <= 0) return Fault::kFacesBack;
    const auto is_covered = [&](uint32_t vertex) {
      const Double3 point_m = mesh_.vertices[vertex].position_m;
      for (int i = 0; i < 3; ++i) {
        if (vertex == ear.vertices[i] ||
            dot(cross(corners_m[i] - point_m, corners_m[(i + 1) % 3] - point_m), normal_) < 0)
          return false;
      }
      return true;
    };
    return std::ranges::any_of(rim_, is_covered) ? Fault::kCoversRim : Fault::kNone;
  }

  [[nodiscard]] Cost costAt(size_t i) const {
    const auto [before_m, tip_m, after_m] = cornersM(mesh_, earAt(i));
    return {faultOf(earAt(i)), length(after_m - before_m)};
  }

  /// A new vertex in the middle has no edges yet, so it always keeps the mesh a manifold.
  void closeWithHub() {
    const auto hub = static_cast<uint32_t>(mesh_.vertices.size());
    Double3 sum_m{};
    for (size_t i = 0; i < rim_.size(); ++i) {
      sum_m = sum_m + mesh_.vertices[rim_[i]].position_m;
      mesh_.triangles.push_back({{rim_[i], rim_[(i + 1) % rim_.size()], hub}});
    }
    Vertex middle = mesh_.vertices[rim_[0]];
    middle.position_m = sum_m / static_cast<double>(rim_.size());
    mesh_.vertices.push_back(middle);
  }

  Mesh& mesh_;
  const EdgeIndex& edges_;
  std::set<std::pair<uint32_t, uint32_t>> cuts_;
  Rim rim_;
  Double3 normal_{};
};

/// A piece that is hardly larger than its lid would only be doubled by it.
void leaveOutOutlines(const Mesh& mesh, std::vector<Rim>& rims) {
  const auto least_for = [&](const Rim& rim) { return 1.5 * length(facingOf(mesh, rim)); };
  double enough_m2 = 0;
  for (const Rim& rim : rims) enough_m2 = std::max(enough_m2, least_for(rim));
  throwIfStopped();
  const std::vector<uint32_t> pieces = componentByVertex(mesh);
  std::vector<double> twice_areas_m2(pieces.size());
  for (const Triangle& triangle : mesh.triangles) {
    double& twice_m2 = twice_areas_m2[pieces[triangle.vertices[0]]];
    if (twice_m2 < enough_m2) twice_m2 += length(facingOf(mesh, triangle));
  }
  std::erase_if(rims,
                [&](const Rim& rim) { return twice_areas_m2[pieces[rim[0]]] < least_for(rim); });
}

}  // namespace

size_t fillHoles(Mesh& mesh, double most_m) {
  const EdgeIndex edges(mesh);
  std::vector<Rim> rims = findRims(mesh, edges);
  std::erase_if(
      rims, [&](const Rim& rim) { return rim.size() < 3 || !isAtMostAcross(mesh, rim, most_m); });
  leaveOutOutlines(mesh, rims);
  EarClipper clipper(mesh, edges);
  for (Rim& rim : rims) {
    throwIfStopped();
    clipper.close(std::move(rim));
  }
  return rims.size();
}

}  // namespace tsdf
