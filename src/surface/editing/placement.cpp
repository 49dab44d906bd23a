#include "surface/editing/placement.h"

#include "surface/editing/borders.h"
#include "volume/mesh/mesh_measures.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

struct BaseRule {
  static constexpr size_t kMostSamples = 4000;
  static constexpr size_t kCandidates = 200;
  /// The mean cosine between an object's normals and the ways from its middle is at least this.
  static constexpr double kLeastOutwardness = 0.2;
  /// A base is within this share of the object's diagonal of the plane that touches the object.
  static constexpr double kLevelShare = 0.03;
  /// A side is flat if most of what faces within 35 degrees of its way does so within 15. Of a
  /// cylinder, 0.43 does.
  static constexpr double kNearCosine = 0.966;
  static constexpr double kFarCosine = 0.819;
  static constexpr double kLeastFlatness = 0.7;
  /// An opening is flat if this share of its rim is level.
  static constexpr double kLeastLevelRim = 0.8;
};

/// Finds bases among some of a mesh's vertices, which stand for equal shares of its area.
class BaseFinder {
 public:
  explicit BaseFinder(const Mesh& mesh)
      : mesh_(mesh),
        bounds_(boundsOf(mesh)),
        level_m_(BaseRule::kLevelShare * length(bounds_.size())) {
    for (size_t i = 0; i < mesh.vertices.size();
         i += 1 + mesh.vertices.size() / BaseRule::kMostSamples)
      samples_.push_back({mesh.vertices[i].position_m, mesh.vertices[i].normal.as<double>()});
    sample_area_m2_ = areaM2Of(mesh) / static_cast<double>(samples_.size());
  }

  [[nodiscard]] bool facesOutward() const {
    double sum = 0;
    for (const auto& [place_m, normal] : samples_)
      sum += dot(normal, normalized(place_m - bounds_.centre()));
    return sum > BaseRule::kLeastOutwardness * static_cast<double>(samples_.size());
  }

  [[nodiscard]] std::vector<Facet> flatSides() const {
    std::vector<Facet> bases;
    for (size_t i = 0; i < samples_.size(); i += 1 + samples_.size() / BaseRule::kCandidates) {
      Double3 down = samples_[i].normal;
      for (int round = 0; round < 3; ++round)
        down = normalized(outermostFacing(down, BaseRule::kNearCosine));
      const auto is_same = [&](const Facet& base) {
        return -dot(base.normal, down) > BaseRule::kNearCosine;
      };
      const double flat = length(outermostFacing(down, BaseRule::kNearCosine));
      if (flat > BaseRule::kLeastFlatness * length(outermostFacing(down, BaseRule::kFarCosine)) &&
          std::ranges::none_of(bases, is_same))
        bases.push_back({-down, flat * sample_area_m2_, down * reachM(down)});
    }
    return bases;
  }

  /// Only the widest opening is looked at.
  [[nodiscard]] std::optional<Facet> flatOpening() const {
    const std::vector<Rim> rims = findRims(mesh_, EdgeIndex(mesh_));
    const auto rim = std::ranges::max_element(
        rims, {}, [&](const Rim& any) { return length(facingOf(mesh_, any)); });
    if (rim == rims.end()) return std::nullopt;
    const Double3 facing = facingOf(mesh_, *rim);
    const Double3 down = normalized(facing);
    const double start_m = reachM(down) - level_m_;
    const auto level = std::ranges::count_if(*rim, [&](uint32_t vertex) {
      return dot(mesh_.vertices[vertex].position_m, down) > start_m;
    });
    if (static_cast<double>(level) < BaseRule::kLeastLevelRim * static_cast<double>(rim->size()))
      return std::nullopt;
    return Facet{-down, length(facing) / 2, down * reachM(down)};
  }

 private:
  struct Sample {
    Double3 place_m;
    Double3 normal;
  };

  [[nodiscard]] double reachM(Double3 direction) const {
    double reach_m = -Bounds::kFar;
    for (const Sample& sample : samples_)
      reach_m = std::max(reach_m, dot(sample.place_m, direction));
    return reach_m;
  }

  /// The sum of the normals that face about that way, where the mesh reaches farthest along it.
  [[nodiscard]] Double3 outermostFacing(Double3 direction, double least_cosine) const {
    const double start_m = reachM(direction) - level_m_;
    Double3 sum{};
    for (const auto& [place_m, normal] : samples_) {
      if (dot(place_m, direction) > start_m && dot(normal, direction) > least_cosine)
        sum = sum + normal;
    }
    return sum;
  }

  const Mesh& mesh_;
  Bounds bounds_;
  double level_m_;
  std::vector<Sample> samples_;
  double sample_area_m2_ = 0;
};

}  // namespace

std::vector<Facet> findBases(const Mesh& mesh) {
  const BaseFinder finder(mesh);
  if (!finder.facesOutward()) return {};
  std::vector<Facet> bases = finder.flatSides();
  if (const std::optional<Facet> opening = finder.flatOpening()) bases.push_back(*opening);
  return bases;
}

std::optional<Double3> normalOfSupport(const Mesh& object, std::span<const Backdrop> backdrops,
                                       const SensorHabits& sensors) {
  // A camera that looks down leans its top toward a wall behind the object, and so away from that
  // wall's normal. Even one that looks steeply down leans a little toward the floor's.
  constexpr double kLeastCosine = 0.2;
  std::vector<Facet> planes;
  planes.reserve(backdrops.size());
  for (const Backdrop& backdrop : backdrops) planes.push_back({backdrop.normal, 1});
  const Double3 up = sensors.normalOfFloors(planes).value_or(sensors.held().up);
  // Of a floor and a table, the object stood on the nearer.
  std::vector<Backdrop> level;
  std::ranges::copy_if(backdrops, std::back_inserter(level), [&](const Backdrop& backdrop) {
    return dot(backdrop.normal, up) > kLeastCosine;
  });
  const std::optional<Backdrop> support = nearestBackdrop(level, object);
  return support ? std::optional(support->normal) : std::nullopt;
}

ViewDirections guessViewDirections(const Mesh& mesh, Double3 usual_up) {
  Double3 facing{};
  double all = 0;
  for (const Triangle& triangle : mesh.triangles) {
    facing = facing + facingOf(mesh, triangle);
    all += length(facingOf(mesh, triangle));
  }
  facing = facing / std::max(all, 1e-300);
  // A world that is a camera's own frame has y down and z ahead, and its scans face against both.
  if (facing.z < -0.1 && dot(facing, usual_up) < 0.05) usual_up = {0, -1, 0};
  if (facing.y > 0.1 && dot(facing, usual_up) < 0.5 * facing.y) usual_up = {0, 1, 0};
  return {uprightDirections(mesh, SensorHabits(usual_up)).up,
          length(facing) > 0.1 ? -normalized(facing) : Double3{}};
}

void moveMesh(Mesh& mesh, const Pose& motion, double scale) {
  for (Vertex& vertex : mesh.vertices) {
    vertex.position_m = motion * vertex.position_m * scale;
    vertex.normal = (motion.rotation * vertex.normal.as<double>()).as<float>();
  }
}

}  // namespace tsdf
