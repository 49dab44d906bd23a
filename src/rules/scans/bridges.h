#pragma once

// A bridge is a triangle of neighbouring surfels that closes the gap between them. It is made only
// where the gap is the sensor's own, and the surfels beyond it lie on the same plane. It never
// reaches past its corners, so outlines stay where they are. Lengths are in voxels.

#include "rules/scans/range_image.h"

namespace tsdf {

struct BridgeLimits {
  /// The surfels' own patches close a shorter gap.
  static constexpr float kLeastGap = 2;
  static constexpr float kMostGap = 96;
  /// Nearer to the sensor, rays lie too close together to leave gaps.
  static constexpr float kLeastRange = 24;
  /// A lower triangle has its corners in a line, and noise decides its plane.
  static constexpr float kLeastHeightPixels = 0.3F;
  /// The sine of the least angle between a ray and the plane.
  static constexpr float kLeastFacing = 0.04F;
  /// Below this sine, unrelated returns often line up by chance, so both ends of a gap must agree.
  static constexpr float kGrazing = 0.08F;
  /// A wider gap, in pixels, is one where rays found nothing. Along a ring they come evenly and
  /// fill every column. Patterns that leave columns empty are uneven, and so are the rings
  /// themselves.
  static constexpr float kMostColumns = 1.75F;
  static constexpr float kMostColumnsPerEmptyOne = 4.75F;
  static constexpr float kMostRowSpacings = 3;
  /// Pickets and doorways stand upright, so gaps to the side are closed only up to this width for
  /// each column of spacing.
  static constexpr float kMostSideGap = 3.5F;
  /// The next gap along a plane is up to this many times longer or shorter.
  static constexpr float kMostGapRatio = 4;
  /// Real ground bends, which shows by the square of the angle between the rays. Up to this share
  /// of the range tolerance, that is no kerb.
  static constexpr float kBend = 2.5F;
  static constexpr float kMostBend = 0.4F;
  /// Across an outline, the next surfel is off the plane by the rays' whole distance apart.
  static constexpr float kMostShareOfRayGap = 0.35F;
};

/// A triangle's plane, which faces the sensor.
struct BridgePlane {
  Float3 normal;
  float facing;  ///< The sine of the angle between the plane and the nearest corner's ray.
};

TSDF_HOST_DEVICE inline float longestSquared(Float3 a, Float3 b, Float3 c) {
  return greater(dot(b - a, b - a), greater(dot(c - b, c - b), dot(a - c, a - c)));
}

/// Whether rays as close together as the scan's usually are would leave this gap.
TSDF_HOST_DEVICE inline bool isGapOfSampling(const Bearing& a, const Bearing& b, float gap,
                                             Spacing spacing) {
  const float columns = std::fabs(columnsBetween(a, b));
  const float rows = std::fabs(b.row - a.row);
  return columns <= BridgeLimits::kMostColumns +
                        BridgeLimits::kMostColumnsPerEmptyOne * (spacing.columns - 1) &&
         rows <= BridgeLimits::kMostRowSpacings * spacing.rows &&
         (2 * rows >= columns || gap <= BridgeLimits::kMostSideGap * spacing.columns);
}

/// Whether a second step like the one from `from` to `to` finds a surfel on the plane.
TSDF_HOST_DEVICE inline bool planeGoesOn(const RangeImage& image, const Bearing& from,
                                         const Bearing& to, Float3 normal, float tolerance) {
  const uint32_t next = image.beside(to, columnsBetween(from, to), to.row - from.row);
  if (next == kNoSurfel) return false;
  const Float3 step = to.offset - from.offset;
  const Float3 next_step = image.bearings[next].offset - to.offset;
  const float onward = dot(next_step, step);
  return std::fabs(dot(next_step, normal)) < tolerance &&
         onward * BridgeLimits::kMostGapRatio > dot(step, step) &&
         onward < BridgeLimits::kMostGapRatio * dot(step, step);
}

TSDF_HOST_DEVICE inline bool canBridge(const RangeImage& image, Spacing spacing, const Bearing& a,
                                       const Bearing& b, const BridgePlane& plane) {
  const float gap = length(b.offset - a.offset);
  if (gap < BridgeLimits::kLeastGap) return true;
  if (gap > BridgeLimits::kMostGap || !isGapOfSampling(a, b, gap, spacing)) return false;
  const float ray_gap = length(cross(a.offset, b.offset)) / greater(a.range, b.range);
  const float bend = lesser(BridgeLimits::kBend * ray_gap * ray_gap / a.range,
                            BridgeLimits::kMostBend * image.range_tolerance);
  const float tolerance = lesser(greater(image.range_tolerance * plane.facing, bend),
                                 BridgeLimits::kMostShareOfRayGap * ray_gap);
  const bool is_grazing = plane.facing < BridgeLimits::kGrazing;
  if (planeGoesOn(image, a, b, plane.normal, tolerance))
    return !is_grazing || planeGoesOn(image, b, a, plane.normal, tolerance);
  return !is_grazing && planeGoesOn(image, b, a, plane.normal, tolerance);
}

/// Whether the rays to a triangle's corners lie nearly in one plane, as those of one ring do.
TSDF_HOST_DEVICE inline bool isSliver(const Bearing& a, const Bearing& b, const Bearing& c) {
  const Float3 to_b{columnsBetween(a, b), b.row - a.row, 0};
  const Float3 to_c{columnsBetween(a, c), c.row - a.row, 0};
  const float twice_area = cross(to_b, to_c).z;
  return twice_area * twice_area < BridgeLimits::kLeastHeightPixels *
                                       BridgeLimits::kLeastHeightPixels *
                                       longestSquared({}, to_b, to_c);
}

/// The normal of a triangle, toward the sensor, times twice its area.
TSDF_HOST_DEVICE inline Float3 areaTowardSensor(Float3 a, Float3 b, Float3 c) {
  const Float3 area = cross(b - a, c - a);
  return dot(area, a) > 0 ? -area : area;
}

/// The triangle's normal if it is a bridge, and else zero.
TSDF_HOST_DEVICE inline Float3 normalOfBridge(const RangeImage& image, Spacing spacing,
                                              const SurfelTriangle& triangle) {
  const Bearing& a = image.bearings[triangle.corners[0]];
  const Bearing& b = image.bearings[triangle.corners[1]];
  const Bearing& c = image.bearings[triangle.corners[2]];
  const float range = lesser(a.range, lesser(b.range, c.range));
  if (longestSquared(a.offset, b.offset, c.offset) <
          BridgeLimits::kLeastGap * BridgeLimits::kLeastGap ||
      range < BridgeLimits::kLeastRange || isSliver(a, b, c))
    return {};
  const Float3 normal = normalized(areaTowardSensor(a.offset, b.offset, c.offset));
  const BridgePlane plane{normal, -dot(normal, a.offset) / range};
  const bool is_bridge =
      plane.facing >= BridgeLimits::kLeastFacing && canBridge(image, spacing, a, b, plane) &&
      canBridge(image, spacing, b, c, plane) && canBridge(image, spacing, c, a, plane);
  return is_bridge ? normal : Float3{};
}

/// What a bridge adds to the sum of normals of each of its corners.
TSDF_HOST_DEVICE inline Int3 normalInUnits(Float3 normal) {
  return (normal * 16384.0F).as<int32_t>();
}

}  // namespace tsdf
