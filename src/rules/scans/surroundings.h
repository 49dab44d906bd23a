#pragma once

// What the range image tells about a surfel that has too few close neighbours for a normal. It may
// lie on a bridge, whose normal it then takes, or on a ring over far ground, or be a leaf among
// others that form no surface.

#include "rules/scans/bridges.h"
#include "rules/scans/scan_samples.h"

namespace tsdf {

/// Foliage is marked in tiles of 8x8 pixels. Their rows have a border of one tile.
constexpr int kTileBits = 3;
constexpr int kTileColumns = kImageColumns >> kTileBits;
constexpr int kTiles = kTileColumns * ((kImageRows >> kTileBits) + 2);

TSDF_HOST_DEVICE inline int tileAt(int column, int row) {
  return ((row >> kTileBits) + 1) * kTileColumns + (column >> kTileBits & (kTileColumns - 1));
}

/// Far ground is often too rough, or its rings too far apart, for bridges. Each ring then still
/// gives a strip of surface.
struct RingLimits {
  /// The next return of a ring is on the same surface if it is within so many times the rays'
  /// distance apart, which is a slope of 80 degrees.
  static constexpr float kMostStepInRayGaps = 6;
  /// The steps along a ring and across it span a plane if the square of their sine is over this.
  static constexpr float kLeastSineSquared = 0.1F;
  /// A plane that faces the sensor by a greater sine has close neighbours, or is a thin thing that
  /// a wide patch would swell.
  static constexpr float kMostFacing = 0.3F;
  /// A patch overlaps its neighbours by a cube if it reaches so many times the rays' distance
  /// apart.
  static constexpr float kReachInRayGaps = 1.5F;
};

struct Surroundings {
  RangeImage image;
  const Int3* bridge_normals;  ///< For each surfel, the sum over the bridges that end there.
  uint8_t* foliage;            ///< For each tile. All start as 0.

  /// Marks a surfel's tile if it stands out both ways. A slope or a step does so in neither, and a
  /// pole or a rail in one.
  TSDF_HOST_DEVICE void markFoliage(uint32_t number, Spacing spacing) const {
    const Bearing& bearing = image.bearings[number];
    if (bridge_normals[number] == Int3{} && image.beside(bearing, 0, 0) == number &&
        standsOut(bearing, spacing.columns, 0) && standsOut(bearing, 0, spacing.rows))
      foliage[tileAt(bearing.pixelColumn(), bearing.pixelRow())] = 1;
  }

  /// Gives a surfel with no normal that of the bridges or the ring that it lies on, and finds
  /// whether it is a leaf. All foliage must have been marked.
  TSDF_HOST_DEVICE void judge(uint32_t number, Spacing spacing, Surfel& surfel) const {
    constexpr float kMostOffPlaneVoxels = 0.7F;
    const Bearing& bearing = image.bearings[number];
    if (hasNormal(surfel) || !bearing.isInImage()) return;
    const uint32_t shown = image.beside(bearing, 0, 0);
    const Float3 normal = normalized(bridge_normals[shown].as<float>());
    const float off_plane = dot(bearing.offset - image.bearings[shown].offset, normal);
    if (normal == Float3{} || std::fabs(off_plane) > kMostOffPlaneVoxels) {
      surfel.is_leaf = isNearFoliage(bearing);
      takeNormalOfRing(bearing, spacing, surfel);
    } else {
      surfel.normal = normal;
      surfel.narrowing = kSparseNarrowing;
    }
  }

  /// The plane holds the ring, and the nearer of the returns above and below.
  TSDF_HOST_DEVICE void takeNormalOfRing(const Bearing& bearing, Spacing spacing,
                                         Surfel& surfel) const {
    const float ray_gap = bearing.range * spacing.columns * kPixelRad;
    const auto along_ring = [&](float side) {
      const Float3 step = stepFrom(bearing, side * spacing.columns, 0);
      const float most = RingLimits::kMostStepInRayGaps * ray_gap + image.range_tolerance;
      return length(step) < most ? step : Float3{};
    };
    const Float3 up = stepFrom(bearing, 0, spacing.rows);
    const Float3 down = stepFrom(bearing, 0, -spacing.rows);
    const bool takes_up = down == Float3{} || (!(up == Float3{}) && dot(up, up) < dot(down, down));
    const Float3 area =
        cross(normalized(along_ring(1) - along_ring(-1)), normalized(takes_up ? up : down));
    if (dot(area, area) < RingLimits::kLeastSineSquared) return;
    const Float3 normal = normalized(dot(area, bearing.offset) > 0 ? -area : area);
    if (!surfel.is_leaf && -dot(normal, bearing.offset) > RingLimits::kMostFacing * bearing.range)
      return;
    surfel.normal = normal;
    const float in_radii = RingLimits::kReachInRayGaps * ray_gap / kSurfelRadiusVoxels;
    surfel.narrowing =
        lesser(greater(1 / (in_radii * in_radii) - 1, kLeafNarrowing), kSparseNarrowing);
  }

  /// The surfel that is nearest to a place so many pixels away, or null.
  [[nodiscard]] TSDF_HOST_DEVICE const Bearing* neighborOf(const Bearing& middle, float columns,
                                                           float rows) const {
    const uint32_t other = image.beside(middle, columns, rows);
    if (other == kNoSurfel) return nullptr;
    // In an uneven pattern, the nearest surfel may lie in quite another direction.
    const Bearing& found = image.bearings[other];
    const Float3 way{columnsBetween(middle, found), found.row - middle.row, 0};
    const Float3 wanted{columns, rows, 0};
    return dot(way, wanted) > 2 * std::fabs(cross(way, wanted).z) ? &found : nullptr;
  }

  /// The way to that surfel, or zero.
  [[nodiscard]] TSDF_HOST_DEVICE Float3 stepFrom(const Bearing& middle, float columns,
                                                 float rows) const {
    const Bearing* other = neighborOf(middle, columns, rows);
    return other != nullptr ? other->offset - middle.offset : Float3{};
  }

  /// Whether a surfel is in front of both of its neighbours so many pixels to either side, or
  /// behind both.
  [[nodiscard]] TSDF_HOST_DEVICE bool standsOut(const Bearing& middle, float columns,
                                                float rows) const {
    const float least = image.range_tolerance;
    const auto lead = [&](float side) {
      const Bearing* other = neighborOf(middle, side * columns, side * rows);
      return other != nullptr ? other->range - middle.range : 0.0F;
    };
    const float before = lead(-1);
    const float after = lead(1);
    return lesser(before, after) > least || greater(before, after) < -least;
  }

  /// Whether any of the 2x2 nearest tiles is marked.
  [[nodiscard]] TSDF_HOST_DEVICE bool isNearFoliage(const Bearing& bearing) const {
    constexpr int kSide = 1 << kTileBits;
    const int column = bearing.pixelColumn() - kSide / 2;
    const int row = bearing.pixelRow() - kSide / 2;
    return (foliage[tileAt(column, row)] | foliage[tileAt(column + kSide, row)] |
            foliage[tileAt(column, row + kSide)] | foliage[tileAt(column + kSide, row + kSide)]) !=
           0;
  }
};

}  // namespace tsdf
