#include "surface/object/orbit.h"

#include <map>

#include "base/percentile.h"

namespace tsdf {
namespace {

struct OrbitRule {
  /// Directions within about 4 degrees count once, so that a pause does not outweigh the walk.
  static constexpr double kStepsPerRadian = 14;
  /// An axis that misses the focus by this sine counts half in the fit.
  static constexpr double kHalfWeightSine = 0.2;
  static constexpr int kRounds = 10;
  /// A camera faces the focus if that is within 25 degrees of its axis, and so in its image.
  static constexpr double kFacingCosine = 0.906;
  static constexpr double kLeastFacingShare = 0.6;
  /// The cameras turn by 50 degrees about the orbit's axis. The mean of that arc has this radius.
  static constexpr double kGreatestMeanRadius = 0.97;
  /// Rolling in one place is no orbit, so the directions to the focus must also span 28 degrees.
  /// Their mean then has this length.
  static constexpr double kLongestMeanDirection = 0.99;
  /// The object lies within the cameras' distance, and some of its support must show around it.
  static constexpr double kSpaceInDistances = 1.1;
};

struct OpticalAxis {
  Double3 eye_m;
  Double3 ahead;
  Mat3<double> world_from_camera;

  [[nodiscard]] double cosineToward(Double3 point_m) const {
    return dot(ahead, normalized(point_m - eye_m));
  }
};

std::vector<OpticalAxis> distinctAxes(std::span<const Pose> world_from_cameras) {
  std::map<Double3, std::vector<OpticalAxis>> by_direction;
  for (const Pose& pose : world_from_cameras) {
    const Double3 ahead = normalized(pose.rotation * Double3{0, 0, 1});
    by_direction[floorEach(ahead * OrbitRule::kStepsPerRadian)].push_back(
        {pose.translation_m, ahead, pose.rotation});
  }
  std::vector<OpticalAxis> axes;
  axes.reserve(by_direction.size());
  for (auto& [direction, alike] : by_direction) {
    // The choice must not depend on the order of the frames.
    std::ranges::sort(alike, std::less<>(), &OpticalAxis::eye_m);
    axes.push_back(alike[alike.size() / 2]);
  }
  return axes;
}

/// The point with the least squared distances to the axes. With a guess, those that miss it count
/// less. Parallel axes give nothing.
std::optional<Double3> pointNearestTo(std::span<const OpticalAxis> axes,
                                      const std::optional<Double3>& guess_m) {
  const Double3 origin_m = axes[0].eye_m;
  Mat3<double> sum{};
  Double3 pull_m{};
  double weights = 0;
  for (const OpticalAxis& axis : axes) {
    const double cosine = guess_m ? std::max(axis.cosineToward(*guess_m), 0.0) : 1;
    const double weight =
        1 / (1 + (1 - cosine * cosine) / (OrbitRule::kHalfWeightSine * OrbitRule::kHalfWeightSine));
    const auto across = [&](Double3 way) {
      return (way - axis.ahead * dot(way, axis.ahead)) * weight;
    };
    sum = {sum.x + across({1, 0, 0}), sum.y + across({0, 1, 0}), sum.z + across({0, 0, 1})};
    pull_m = pull_m + across(axis.eye_m - origin_m);
    weights += weight;
  }
  if (determinant(sum) < 1e-6 * weights * weights * weights) return std::nullopt;
  return origin_m + adjugate(sum) * pull_m / determinant(sum);
}

/// The distance of an arc's mean from its centre, on a unit circle about the axis that the cameras
/// turn around. Their mean rotation keeps that axis and scales the other two by this.
double meanRadiusOfArc(std::span<const OpticalAxis> axes) {
  Mat3<double> sum{};
  for (const OpticalAxis& axis : axes) {
    const auto& [x, y, z] = axis.world_from_camera;
    sum = {sum.x + x, sum.y + y, sum.z + z};
  }
  const auto [x, y, z] = sum * (1 / static_cast<double>(axes.size()));
  return std::sqrt(std::max(dot(x, x) + dot(y, y) + dot(z, z) - 1, 0.0) / 2);
}

bool surround(std::span<const OpticalAxis> axes, Double3 focus_m) {
  Double3 directions{};
  for (const OpticalAxis& axis : axes) directions = directions + normalized(focus_m - axis.eye_m);
  return meanRadiusOfArc(axes) <= OrbitRule::kGreatestMeanRadius &&
         length(directions) <= OrbitRule::kLongestMeanDirection * static_cast<double>(axes.size());
}

}  // namespace

std::optional<Orbit> findOrbit(std::span<const Pose> world_from_cameras) {
  std::vector<OpticalAxis> axes = distinctAxes(world_from_cameras);
  if (axes.empty()) return std::nullopt;
  std::optional<Double3> focus_m = pointNearestTo(axes, std::nullopt);
  for (int round = 0; focus_m && round < OrbitRule::kRounds; ++round)
    focus_m = pointNearestTo(axes, focus_m);
  if (!focus_m) return std::nullopt;

  const double least_facing = OrbitRule::kLeastFacingShare * static_cast<double>(axes.size());
  std::erase_if(axes, [&](const OpticalAxis& axis) {
    return axis.cosineToward(*focus_m) < OrbitRule::kFacingCosine;
  });
  if (static_cast<double>(axes.size()) < least_facing || !surround(axes, *focus_m))
    return std::nullopt;

  std::vector<double> distances_m(axes.size());
  std::ranges::transform(axes, distances_m.begin(),
                         [&](const OpticalAxis& axis) { return length(*focus_m - axis.eye_m); });
  const double reach_m = OrbitRule::kSpaceInDistances * percentileOf(distances_m, 0.9);
  return Orbit{*focus_m, Bounds{*focus_m, *focus_m}.widened(reach_m)};
}

}  // namespace tsdf
