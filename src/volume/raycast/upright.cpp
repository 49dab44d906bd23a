#include "volume/raycast/upright.h"

#include <algorithm>

#include "base/message.h"
#include "base/parallel.h"
#include "base/percentile.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

/// Each flat direction's support as up is its share of the area, times its likelihood.
struct UpRule {
  /// Facets within 10 degrees of each other face the same way.
  static constexpr double kSameCosine = 0.985;
  /// A ball has under 1% of its area in any such cone.
  static constexpr double kLeastShare = 0.03;
  static constexpr size_t kCandidates = 400;

  /// A sensor is tilted by at most 60 degrees from the way that it is held.
  static constexpr double kTiltCosine = 0.5;
  /// Against 1 for an upright sensor. Phones are often on their side, and few things upside down.
  static constexpr double kOnItsSide = 0.15;
  static constexpr double kUpsideDown = 0.05;
  /// A world that knows gravity has z or y along it, to within 2 degrees. Few walls face
  /// that way by chance.
  static constexpr double kAxisFavour = 50;
  /// Aircraft have z down, and some inertial sensors have x up.
  static constexpr double kRareAxisFavour = 20;
  static constexpr double kAxisCosine = 0.9994;
  /// Seats, tables and counters are this high over the lowest twentieth of a scene.
  static constexpr double kLowestFurnitureM = 0.3;
  static constexpr double kHighestFurnitureM = 1.1;
  static constexpr double kBottomShare = 0.05;
  /// A smaller share of the surface may be noise.
  static constexpr double kLeastFurnitureShare = 0.01;
  /// A path rises by about this much by itself, and by this share of its length on slopes.
  static constexpr double kSwayM = 0.5;
  static constexpr double kSlope = 0.25;
  /// An upright sensor that saw no floor counts as if this share were one, so that no wall wins.
  /// It is favoured within 20 degrees of such an axis.
  static constexpr double kUnseenShare = 0.1;
  static constexpr double kUnseenAxisCosine = 0.94;

  /// A mean of the cameras' axes that is shorter than this has no direction to speak of.
  static constexpr double kLeastMeanAxis = 0.3;
  /// Against 1 for the usual up, if the cameras were held every way.
  static constexpr double kAnyOtherWay = 0.3;
  /// Cameras that faced all sides give up to within 15 degrees.
  static constexpr double kAllRoundCosine = 0.966;
  /// Things are made to stand on their flat sides, so a base counts for more than its area.
  static constexpr double kBaseFavour = 4;
  /// A floor or a base within 1 degree of an axis is level already.
  static constexpr double kLevelCosine = 0.99985;
};

bool areFromCameras(const Ledger& ledger, std::span<const Double3> scene_m) {
  if (ledger.empty() || ledger.begin()->first.kind != FrameKind::kScan) return false;
  const Pose sensor_from_world = ledger.begin()->first.pose().inverse();
  const size_t ahead = std::ranges::count_if(
      scene_m, [&](Double3 point_m) { return normalized(sensor_from_world * point_m).z > 0.5; });
  return 10 * ahead >= 9 * scene_m.size();
}

/// The sum of the normals, by area, of the facets that face about that way.
Double3 facingNear(std::span<const Facet> facets, Double3 direction) {
  Double3 sum{};
  for (const Facet& facet : facets) {
    if (dot(facet.normal, direction) >= UpRule::kSameCosine) sum = sum + facet.normal * facet.area;
  }
  return sum;
}

/// The normals of the facets at which a further share of the area has passed.
std::vector<Double3> normalsSpreadOver(std::span<const Facet> facets, double all_area) {
  std::vector<Double3> normals;
  double due_area = 0;
  for (const Facet& facet : facets) {
    due_area -= facet.area;
    if (due_area >= 0) continue;
    due_area = all_area / UpRule::kCandidates;
    normals.push_back(facet.normal);
  }
  return normals;
}

/// The height of a scene's bottom along a direction.
double bottomM(std::span<const Facet> facets, Double3 up) {
  std::vector<double> heights_m;
  heights_m.reserve(facets.size());
  for (const Facet& facet : facets) heights_m.push_back(dot(facet.place_m, up));
  return percentileOf(heights_m, UpRule::kBottomShare);
}

/// The area that would be the tops of furniture, if that direction were up.
double furnitureArea(std::span<const Facet> facets, Double3 up) {
  const double bottom_m = bottomM(facets, up);
  double area = 0;
  for (const Facet& facet : facets) {
    const double height_m = dot(facet.place_m, up) - bottom_m;
    if (dot(facet.normal, up) >= UpRule::kSameCosine && height_m >= UpRule::kLowestFurnitureM &&
        height_m <= UpRule::kHighestFurnitureM)
      area += facet.area;
  }
  return area;
}

}  // namespace

SensorHabits::SensorHabits(const Ledger& ledger, std::span<const Double3> scene_m,
                           Double3 usual_up) {
  const bool are_cameras = areFromCameras(ledger, scene_m);
  const double share = 1 / static_cast<double>(std::max<size_t>(ledger.size(), 1));
  are_lidars_ = !ledger.empty();
  for (const auto& [frame, entry] : ledger) {
    const Pose pose = frame.pose();
    const Mat3<double> axes = pose.rotation.transposed() * share;
    if (are_cameras || frame.kind != FrameKind::kScan) {
      top_ = top_ - axes.y;
      side_ = side_ + axes.x;
      ahead_ = ahead_ + axes.z;
      are_lidars_ = false;
    } else {
      top_ = top_ + axes.z;
    }
    centre_m_ = centre_m_ + pose.translation_m * share;
    const double trace = pose.rotation.x.x + pose.rotation.y.y + pose.rotation.z.z;
    world_is_sensors_ |= trace > 3 - 1e-6 && length(pose.translation_m) < 1e-3;
  }
  for (const auto& [frame, entry] : ledger) {
    const Double3 way_m = frame.pose().translation_m - centre_m_;
    spread_m2_ = {spread_m2_.x + way_m * (way_m.x * share),
                  spread_m2_.y + way_m * (way_m.y * share),
                  spread_m2_.z + way_m * (way_m.z * share)};
  }
  were_held_every_way_ = !are_lidars_ && std::max({length(top_), length(side_), length(ahead_)}) <
                                             UpRule::kLeastMeanAxis;
  constexpr double kLeastLength = 0.1;
  if (were_held_every_way_ || length(top_) < kLeastLength) top_ = usual_up * kLeastLength;
}

bool SensorHabits::speakAgainst(Double3 up) const {
  const Double3 held_up = normalized(top_);
  const bool is_sure = were_held_every_way_ || (length(top_) > UpRule::kLeastMeanAxis &&
                                                length(side_) < UpRule::kLeastMeanAxis);
  return is_sure && dot(up, held_up) < UpRule::kAllRoundCosine;
}

double SensorHabits::favourOfAxes(Double3 up, double least_cosine) const {
  if (world_is_sensors_ || maxMagnitude(up) <= least_cosine) return 1;
  return std::max(up.z, std::fabs(up.y)) > least_cosine ? UpRule::kAxisFavour
                                                        : UpRule::kRareAxisFavour;
}

double SensorHabits::likelihoodOf(Double3 up) const {
  if (were_held_every_way_) return speakAgainst(up) ? UpRule::kAnyOtherWay : 1;
  // A camera that looks down tilts toward the walls too, so the nearer direction counts for more.
  const auto along = [&](Double3 axis) {
    return dot(up, normalized(axis)) > UpRule::kTiltCosine ? dot(up, axis) * dot(up, axis) : 0;
  };
  const double attitude = std::max({along(top_), UpRule::kUpsideDown * along(-top_),
                                    UpRule::kOnItsSide * std::max(along(side_), along(-side_))});
  const double all_m2 = spread_m2_.x.x + spread_m2_.y.y + spread_m2_.z.z;
  const double usual_m2 =
      UpRule::kSwayM * UpRule::kSwayM + UpRule::kSlope * UpRule::kSlope * all_m2;
  return attitude * usual_m2 / (usual_m2 + dot(up, spread_m2_ * up));
}

/// A camera on its side cannot tell the floor from the ceiling. But the floor has more furniture,
/// and in a room it is the farther of the two from a hand.
bool SensorHabits::isCeiling(Double3 normal, std::span<const Facet> facets, double all_area) const {
  const auto prior = [&](Double3 up) {
    return likelihoodOf(up) * favourOfAxes(up, UpRule::kAxisCosine);
  };
  if (prior(-normal) < prior(normal) ||
      length(facingNear(facets, -normal)) < UpRule::kLeastShare * all_area)
    return false;
  const auto height_m = [&](Double3 up) { return dot(centre_m_, up) - bottomM(facets, up); };
  const double margin =
      height_m(normal) < height_m(-normal) ? 0 : UpRule::kLeastFurnitureShare * all_area;
  return furnitureArea(facets, -normal) > furnitureArea(facets, normal) + margin;
}

std::optional<Double3> SensorHabits::normalOfFloors(std::span<const Facet> facets) const {
  double all_area = 0;
  for (const Facet& facet : facets) all_area += facet.area;
  const Double3 held_up = normalized(top_);
  std::optional<Double3> up;
  double best = 0;
  bool has_upright = false;
  const std::vector<Double3> candidates = normalsSpreadOver(facets, all_area);
  std::vector<Double3> facings(candidates.size());
  parallelFor(candidates.size(), [&](size_t i) {
    facings[i] = facingNear(facets, normalized(facingNear(facets, candidates[i])));
  });
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (up && dot(candidates[i], *up) > UpRule::kAxisCosine) continue;
    const Double3 facing = facings[i];
    if (length(facing) < UpRule::kLeastShare * all_area) continue;
    const Double3 normal = normalized(facing);
    has_upright |= dot(normal, held_up) > UpRule::kTiltCosine;
    const double support =
        length(facing) * likelihoodOf(normal) * favourOfAxes(normal, UpRule::kAxisCosine);
    if (support > best) up = normal;
    best = std::max(best, support);
  }
  const double unseen = UpRule::kUnseenShare * all_area * likelihoodOf(held_up) *
                        favourOfAxes(held_up, UpRule::kUnseenAxisCosine);
  if (up && isCeiling(*up, facets, all_area)) up = -*up;
  const bool has_furniture =
      up && furnitureArea(facets, *up) > UpRule::kLeastFurnitureShare * all_area;
  if (!has_upright && !were_held_every_way_ && !has_furniture && best <= unseen)
    return std::nullopt;
  for (int round = 0; up && round < 8; ++round) up = normalized(facingNear(facets, *up));
  return up;
}

ViewDirections uprightDirections(const Mesh& mesh, const SensorHabits& sensors,
                                 std::span<const Facet> bases) {
  constexpr size_t kMostFacets = 20000;
  const size_t stride = 1 + mesh.triangles.size() / kMostFacets;
  std::vector<Facet> facets;
  double all_area = 0;
  for (const Facet& base : bases)
    facets.push_back({base.normal, UpRule::kBaseFavour * base.area, base.place_m});
  for (size_t i = 0; i < mesh.triangles.size(); i += stride) {
    const Double3 facing = facingOf(mesh, mesh.triangles[i]) * (static_cast<double>(stride) / 2);
    facets.push_back({normalized(facing), length(facing), cornersM(mesh, mesh.triangles[i])[0]});
    all_area += length(facing);
  }
  std::optional<Double3> up = sensors.normalOfFloors(facets);
  // A figure's shoulder or the side of a limb is no floor to tip it over for.
  if (up && sensors.speakAgainst(*up) &&
      length(facingNear(facets, *up)) < UpRule::kUnseenShare * all_area)
    up.reset();
  const ViewDirections held = sensors.held();
  if (sensors.worldIsSensors()) return {up.value_or(held.up), held.facing};
  return {up ? snappedToAxis(*up, UpRule::kLevelCosine)
             : snappedToAxis(held.up, UpRule::kAllRoundCosine),
          held.facing};
}

ViewDirections uprightDirections(const RayScene& scene, const SensorHabits& sensors) {
  std::vector<Facet> facets;
  for (const SurfaceCell& cell : cellsSpreadOver(scene)) {
    Double3 slope{};
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 step = cornerOfCell(corner);
      const double level = cell.block->levels[SurfaceBlock::levelIndex(cell.in_block + step)];
      slope = slope + (step * 2 - Int3{1, 1, 1}).as<double>() * level;
    }
    facets.push_back(
        {normalized(slope), 1, voxelCentre(cell.key, cell.in_block) * scene.voxel_size_m});
  }
  const std::optional<Double3> up = sensors.normalOfFloors(facets);
  const ViewDirections held = sensors.held();
  // A road that rises by up to 4 degrees does not tilt the picture.
  return {up ? snappedToAxis(*up, 0.9975) : snappedToAxis(held.up, 0.85), held.facing};
}

Double3 snappedToAxis(Double3 direction, double least_cosine) {
  for (int axis = 0; axis < 3; ++axis) {
    if (std::fabs(direction[axis]) > least_cosine)
      return unitVector<double>(axis) * (direction[axis] > 0 ? 1.0 : -1.0);
  }
  return direction;
}

Double3 directionOf(const UpAxis& up) {
  const Double3 direction{up.x, up.y, up.z};
  if (!std::isnormal(dot(direction, direction)))
    throw InputError(Message("{up}: this is not a direction. Write it like 0,0,1."));
  return normalized(direction);
}

Mat3<double> rotationBetween(Double3 from, Double3 to) {
  if (dot(from, to) > -1 + 1e-12) return Quaternion{1 + dot(from, to), cross(from, to)}.rotation();
  // Opposite directions take half a turn about any axis across them.
  return Quaternion{0, cross(from, unitVector<double>(std::fabs(from.z) < 0.9 ? 2 : 1))}.rotation();
}

}  // namespace tsdf
