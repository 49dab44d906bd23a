#pragma once

// What the range image tells about a surfel that has too few close neighbours for a normal. It may
// lie on a bridge, whose normal it then takes, or be a leaf among others that form no surface.

#include "rules/scans/bridges.h"

namespace tsdf {

/// Foliage is marked in tiles of 8x8 pixels. Their rows have a border of one tile.
constexpr int kTileBits = 3;
constexpr int kTileColumns = kImageColumns >> kTileBits;
constexpr int kTiles = kTileColumns * ((kImageRows >> kTileBits) + 2);

TSDF_HOST_DEVICE inline int tileAt(int column, int row) {
  return ((row >> kTileBits) + 1) * kTileColumns + (column >> kTileBits & (kTileColumns - 1));
}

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

  /// Gives a surfel with no normal that of the bridges that it lies on, or finds whether it is a
  /// leaf. All foliage must have been marked.
  TSDF_HOST_DEVICE void judge(uint32_t number, Surfel& surfel) const {
    constexpr float kMostOffPlaneVoxels = 0.7F;
    const Bearing& bearing = image.bearings[number];
    if (hasNormal(surfel) || !bearing.isInImage()) return;
    const uint32_t shown = image.beside(bearing, 0, 0);
    const Float3 normal = normalized(bridge_normals[shown].as<float>());
    const float off_plane = dot(bearing.offset - image.bearings[shown].offset, normal);
    if (normal == Float3{} || std::fabs(off_plane) > kMostOffPlaneVoxels) {
      surfel.is_leaf = isNearFoliage(bearing);
    } else {
      surfel.normal = normal;
      surfel.narrowing = kSparseNarrowing;
    }
  }

  /// Whether a surfel is in front of both of its neighbours so many pixels to either side, or
  /// behind both.
  [[nodiscard]] TSDF_HOST_DEVICE bool standsOut(const Bearing& middle, float columns,
                                                float rows) const {
    const float least = image.range_tolerance;
    const auto lead = [&](float side) {
      const uint32_t other = image.beside(middle, side * columns, side * rows);
      if (other == kNoSurfel) return 0.0F;
      // In an uneven pattern, the nearest surfel may lie in quite another direction.
      const Bearing& found = image.bearings[other];
      const Float3 way{columnsBetween(middle, found), found.row - middle.row, 0};
      const Float3 wanted{side * columns, side * rows, 0};
      return dot(way, wanted) > 2 * std::fabs(cross(way, wanted).z) ? found.range - middle.range
                                                                    : 0.0F;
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
