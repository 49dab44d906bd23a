#include "surface/object/legs.h"

#include <map>

#include "base/percentile.h"
#include "surface/editing/mesh_edits.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

struct LegRule {
  /// A leg is at least so many times as long as it is thick, and leans by at most 35 degrees.
  static constexpr double kLeastSlenderness = 2.5;
  static constexpr double kLeastUpCosine = 0.82;
  static constexpr size_t kLeastVertices = 24;
  /// A sensor loses no leg with a larger radius.
  static constexpr double kMostRadiusVoxels = 3;
  /// Fewer vertices at the lower end are a wisp that carries nothing.
  static constexpr size_t kFootVertices = 8;
  /// Under this share of an object's height, its legs are apart from each other.
  static constexpr double kFreeShare = 1.0 / 3;
  /// This share of a leg's height, at its top, is clear of what a sensor blends into its foot.
  static constexpr double kClearShare = 1.0 / 3;
  /// So many lines are tried for such a leg.
  static constexpr size_t kMostTubes = 256;
  /// A joint leaves its leg's line by at most the leg's thickness and this share of its length.
  static constexpr double kMostAsideShare = 0.25;
  /// A strut bridges at most this share of the object's height.
  static constexpr double kMostGapShare = 0.2;
  /// An object stands firmly if its feet reach beyond its centre by this share of its own reach, in
  /// each direction. Three legs of a chair's four do not.
  static constexpr double kLeastStanceShare = 0.25;
};

using Points = std::vector<Double3>;

Double3 meanOf(std::span<const Double3> points_m) {
  Double3 sum_m{};
  for (const Double3& point_m : points_m) sum_m = sum_m + (point_m - points_m[0]);
  return points_m[0] + sum_m / static_cast<double>(points_m.size());
}

/// The point of the strut's line at that height.
Double3 alongToHeight(const Strut& strut, const Backdrop& support, double height_m) {
  const Double3 way_m = strut.top_m - strut.bottom_m;
  return strut.bottom_m +
         way_m * ((height_m - support.heightM(strut.bottom_m)) / dot(way_m, support.normal));
}

/// The strut that the points lie around, if they are slender and upright.
std::optional<Strut> asLeg(Points points_m, const Backdrop& support) {
  if (points_m.size() < LegRule::kLeastVertices) return std::nullopt;
  std::ranges::stable_sort(points_m, {}, [&](Double3 point_m) { return support.heightM(point_m); });
  const size_t half = points_m.size() / 2;
  Strut core{meanOf(std::span(points_m).first(half)), meanOf(std::span(points_m).last(half)), 0};
  const Double3 way_m = core.top_m - core.bottom_m;
  if (dot(way_m, support.normal) <= LegRule::kLeastUpCosine * length(way_m)) return std::nullopt;
  std::vector<double> radii_m;
  for (const Double3& point_m : points_m) radii_m.push_back(core.distanceFromLineM(point_m));
  const Strut leg{alongToHeight(core, support, support.heightM(points_m[LegRule::kFootVertices])),
                  alongToHeight(core, support, support.heightM(points_m.back())),
                  medianOf(std::move(radii_m))};
  if (length(leg.top_m - leg.bottom_m) < LegRule::kLeastSlenderness * 2 * leg.radius_m)
    return std::nullopt;
  return leg;
}

/// The tube from the top of the points to one of their lower half that fits `upper_m` best. The
/// points are sorted by height. What lies outside a tube does not pull on it.
Strut tubeFromTop(std::span<const Double3> points_m, std::span<const Double3> upper_m,
                  double radius_m) {
  const Double3 top_m = meanOf(points_m.last(LegRule::kLeastVertices));
  const size_t half = points_m.size() / 2;
  Strut best{points_m[0], top_m, radius_m};
  double least_misfit_m = INFINITY;
  for (size_t i = 0; i < half; i += 1 + half / LegRule::kMostTubes) {
    const Strut tube{points_m[i], top_m, radius_m};
    double misfit_m = 0;
    for (const Double3& point_m : upper_m)
      misfit_m += std::min(tube.distanceFromLineM(point_m), radius_m);
    if (misfit_m >= least_misfit_m) continue;
    least_misfit_m = misfit_m;
    best = tube;
  }
  return best;
}

bool isThin(const Strut& leg, double voxel_size_m) {
  return leg.radius_m < LegRule::kMostRadiusVoxels * voxel_size_m;
}

/// The centre of the surface stands for that of the mass.
Double3 centreOf(const Mesh& object) {
  const Double3 origin_m = object.vertices[0].position_m;
  Double3 moment{};
  double twice_area_m2 = 0;
  for (const Triangle& triangle : object.triangles) {
    const double weight = length(facingOf(object, triangle));
    moment = moment + (cornersM(object, triangle)[0] - origin_m) * weight;
    twice_area_m2 += weight;
  }
  return origin_m + moment / twice_area_m2;
}

/// Directions all around `up`, 14 degrees apart at most. They point at the rim of a square, since
/// the bits of a sine vary between C libraries.
Points directionsAround(Double3 up) {
  constexpr int kHalfSide = 4;
  const Double3 across = normalized(cross(up, unitVector<double>(std::fabs(up.x) < 0.5 ? 0 : 1)));
  Points ways;
  for (int step = -kHalfSide; step < kHalfSide; ++step) {
    const Double3 way = normalized(across + cross(up, across) * (1.0 * step / kHalfSide));
    ways.insert(ways.end(), {way, cross(up, way), -way, cross(way, up)});
  }
  return ways;
}

class LegFinder {
 public:
  LegFinder(const Mesh& object, const Backdrop& support, double voxel_size_m)
      : object_(object), support_(support), voxel_m_(voxel_size_m) {
    for (const Vertex& vertex : object.vertices)
      height_m_ = std::max(height_m_, support.heightM(vertex.position_m));
  }

  /// Joins the top of each loose leg to the nearest vertex of another piece above it, near its
  /// line.
  void addJoints(std::vector<Strut>& struts) const {
    const std::vector<uint32_t> pieces = piecesUnder(INFINITY);
    for (const auto& [piece, leg] : legsAmong(pieces)) {
      if (!isThin(leg, voxel_m_)) continue;
      std::optional<Double3> nearest_m;
      double gap_m = LegRule::kMostGapShare * height_m_;
      for (size_t i = 0; i < pieces.size(); ++i) {
        const Double3 way_m = object_.vertices[i].position_m - leg.top_m;
        if (pieces[i] == piece || dot(way_m, support_.normal) <= 0 || length(way_m) >= gap_m ||
            leg.distanceFromLineM(object_.vertices[i].position_m) >
                2 * leg.radius_m + LegRule::kMostAsideShare * length(way_m))
          continue;
        gap_m = length(way_m);
        nearest_m = object_.vertices[i].position_m;
      }
      if (nearest_m) struts.push_back({leg.top_m, *nearest_m, leg.radius_m});
    }
  }

  /// Carries each short leg on along its line, down to the support.
  void addFeet(std::vector<Strut>& struts) const {
    for (const auto& [piece, leg] : lowLegs()) {
      const double gap_m = support_.heightM(leg.bottom_m);
      if (!isThin(leg, voxel_m_) || wasCut(leg.bottom_m) ||
          gap_m > LegRule::kMostGapShare * height_m_ ||
          (!support_.isBesideCut(leg.bottom_m, voxel_m_) && standsFirmly()))
        continue;
      // The strut also takes the place of the tip, which has worn thin.
      struts.push_back({alongToHeight(leg, support_, 0),
                        alongToHeight(leg, support_, gap_m + 4 * leg.radius_m), leg.radius_m});
    }
  }

  [[nodiscard]] bool lacksALeg() const { return !standsFirmly() && !lowLegs().empty(); }

 private:
  [[nodiscard]] bool wasCut(Double3 place_m) const {
    return support_.heightM(place_m) < support_.roughness_m + voxel_m_;
  }

  [[nodiscard]] std::vector<uint32_t> piecesUnder(double height_m) const {
    std::vector<bool> is_low(object_.vertices.size());
    for (size_t i = 0; i < is_low.size(); ++i)
      is_low[i] = support_.heightM(object_.vertices[i].position_m) < height_m;
    return pieceByVertex(object_, is_low);
  }

  /// The pieces that are legs, by their numbers.
  [[nodiscard]] std::map<uint32_t, Strut> legsAmong(std::span<const uint32_t> pieces) const {
    std::map<uint32_t, Points> points_m;
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (pieces[i] != kNoPiece) points_m[pieces[i]].push_back(object_.vertices[i].position_m);
    }
    std::map<uint32_t, Strut> legs;
    for (auto& [piece, own_m] : points_m) {
      if (const std::optional<Strut> leg = asLeg(std::move(own_m), support_)) legs[piece] = *leg;
    }
    return legs;
  }

  [[nodiscard]] std::map<uint32_t, Strut> lowLegs() const {
    return legsAmong(piecesUnder(LegRule::kFreeShare * height_m_));
  }

  [[nodiscard]] bool standsFirmly() const {
    const Double3 centre_m = centreOf(object_);
    for (const Double3& way : directionsAround(support_.normal)) {
      double reach_m = 0;
      double stance_m = 0;
      for (const Vertex& vertex : object_.vertices) {
        const double out_m = dot(vertex.position_m - centre_m, way);
        reach_m = std::max(reach_m, out_m);
        if (wasCut(vertex.position_m)) stance_m = std::max(stance_m, out_m);
      }
      if (stance_m < LegRule::kLeastStanceShare * reach_m) return false;
    }
    return true;
  }

  const Mesh& object_;
  Backdrop support_;
  double voxel_m_;
  double height_m_ = 0;
};

}  // namespace

std::optional<Strut> legAtTopOf(const Mesh& piece, const Backdrop& support, double voxel_size_m) {
  if (piece.vertices.size() < 2 * LegRule::kLeastVertices) return std::nullopt;
  Points points_m(piece.vertices.size());
  std::ranges::transform(piece.vertices, points_m.begin(), &Vertex::position_m);
  const auto height_of = [&](Double3 point_m) { return support.heightM(point_m); };
  std::ranges::stable_sort(points_m, {}, height_of);
  const auto above = [&](double share) {
    return std::span<const Double3>(
        std::ranges::lower_bound(points_m, share * height_of(points_m.back()), {}, height_of),
        points_m.end());
  };
  const Strut tube = tubeFromTop(points_m, above(0.5), LegRule::kMostRadiusVoxels * voxel_size_m);
  const auto is_outside = [&](Double3 point_m) {
    return tube.distanceFromLineM(point_m) >= tube.radius_m;
  };
  // A sheet has such a tube too, but most of its top is outside.
  const std::span<const Double3> clear_m = above(1 - LegRule::kClearShare);
  if (2 * std::ranges::count_if(clear_m, is_outside) > std::ssize(clear_m)) return std::nullopt;
  std::erase_if(points_m, is_outside);
  return asLeg(std::move(points_m), support);
}

std::vector<Strut> missingPartsOfLegs(const Mesh& object, const Backdrop& support,
                                      double voxel_size_m) {
  const LegFinder finder(object, support, voxel_size_m);
  std::vector<Strut> struts;
  finder.addJoints(struts);
  finder.addFeet(struts);
  return struts;
}

bool lacksALeg(const Mesh& object, const Backdrop& support, double voxel_size_m) {
  return LegFinder(object, support, voxel_size_m).lacksALeg();
}

}  // namespace tsdf
