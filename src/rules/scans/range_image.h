#pragma once

// A scan as its sensor saw it: an image by azimuth and elevation, in which each pixel names the
// nearest surfel. Where three surfels' regions meet, those surfels are a triangle of the Delaunay
// triangulation (Rong et al. 2008). That finds the neighbours across the gaps between rings, or in
// any other pattern, and needs no order of the points.

#include "rules/scans/scan_rule.h"

namespace tsdf {

/// Pixels are 0.35 degrees wide and high. The rows reach 67 degrees up and down.
constexpr int kImageColumns = 1024;
constexpr int kImageRows = 384;
constexpr float kPixelRad = 6.2831853F / kImageColumns;
/// A surfel's region reaches this many pixels, so neighbours may be 5 degrees apart.
constexpr int kRegionReach = 7;
constexpr uint32_t kNoSurfel = ~0U;

/// Where a surfel is from its sensor.
struct Bearing {
  Float3 offset;  ///< In voxels, along the world's axes.
  float range;    ///< In voxels.
  float column;   ///< From 0 to kImageColumns.
  float row;

  [[nodiscard]] TSDF_HOST_DEVICE int pixelColumn() const { return floorToInt(column); }
  [[nodiscard]] TSDF_HOST_DEVICE int pixelRow() const { return floorToInt(row); }
  [[nodiscard]] TSDF_HOST_DEVICE bool isInImage() const { return row >= 0 && row < kImageRows; }
};

/// atan2(y, x) in pixels, to within a pixel. The bits of the library's function vary.
TSDF_HOST_DEVICE inline float angleInPixels(float y, float x) {
  const float across = std::fabs(y);
  const float along = std::fabs(x);
  const float slope = lesser(across, along) / greater(greater(across, along), 1e-30F);
  const float in_octant = slope * (1.0F + 0.3476F * (1.0F - slope));
  const float in_quadrant = across > along ? 2.0F - in_octant : in_octant;
  const float octants = x < 0 ? 4.0F - in_quadrant : in_quadrant;
  return (y < 0 ? -octants : octants) * (0.125F * kImageColumns);
}

TSDF_HOST_DEVICE inline Bearing bearingOf(const ScanView& view, const Surfel& surfel) {
  const Float3 offset = (surfel.position.as<float>() - view.sensor) * (1.0F / kGridUnits);
  const Float3 seen = view.world_from_sensor.transposed() * offset;
  return {offset, length(offset), angleInPixels(seen.y, seen.x) + 0.5F * kImageColumns,
          angleInPixels(seen.z, std::sqrt(seen.x * seen.x + seen.y * seen.y)) + 0.5F * kImageRows};
}

/// The shorter way round, from one bearing's column to another's.
TSDF_HOST_DEVICE inline float columnsBetween(const Bearing& from, const Bearing& to) {
  const float columns = to.column - from.column;
  if (std::fabs(columns) <= 0.5F * kImageColumns) return columns;
  return columns > 0 ? columns - kImageColumns : columns + kImageColumns;
}

/// Which of two surfels a pixel shows. What lies well behind wins, so that no gap is overlooked
/// that a ray passed through. Otherwise the more central one does, which favours no range.
TSDF_HOST_DEVICE inline bool takesPixel(const Bearing& one, const Bearing& other) {
  const auto rank = [](const Bearing& bearing) {
    const float x = bearing.column - static_cast<float>(bearing.pixelColumn()) - 0.5F;
    const float y = bearing.row - static_cast<float>(bearing.pixelRow()) - 0.5F;
    return static_cast<float>(floorToInt(0.25F * bearing.range)) - (x * x + y * y);
  };
  const float lead = rank(one) - rank(other);
  return lead != 0 ? lead > 0 : one.offset < other.offset;
}

/// The way from a pixel to a surfel's, as a number that is less for a shorter way:
///
///     | squared length (7 bits) | columns + kRegionReach (4) | rows + kRegionReach (4) |
///
/// It is the sum of a part for each axis, so the least is found along columns and then along rows.
using PixelWay = int16_t;
constexpr PixelWay kNoWay = (kRegionReach + 1) * (kRegionReach + 1) << 8;

TSDF_HOST_DEVICE constexpr PixelWay wayByRows(int rows) {
  return static_cast<PixelWay>(rows * rows << 8 | (rows + kRegionReach));
}
TSDF_HOST_DEVICE constexpr PixelWay wayByColumns(int columns) {
  return static_cast<PixelWay>(columns * columns << 8 | (columns + kRegionReach) << 4);
}

/// A surfel's number, or kNoSurfel, for each pixel of the rows that a scan covers.
struct SurfelImage {
  uint32_t* pixels;
  int first_row;
  int rows;

  /// The columns wrap around.
  [[nodiscard]] TSDF_HOST_DEVICE int indexOf(int column, int row) const {
    return (row - first_row) * kImageColumns + (column & (kImageColumns - 1));
  }
  [[nodiscard]] TSDF_HOST_DEVICE uint32_t at(int column, int row) const {
    return row >= first_row && row < first_row + rows ? pixels[indexOf(column, row)] : kNoSurfel;
  }
  [[nodiscard]] TSDF_HOST_DEVICE uint32_t atEndOf(PixelWay way, int column, int row) const {
    if (way >= kNoWay) return kNoSurfel;
    return pixels[indexOf(column + (way >> 4 & 15) - kRegionReach,
                          row + (way & 15) - kRegionReach)];
  }
};

struct SurfelTriangle {
  uint32_t corners[3];

  [[nodiscard]] TSDF_HOST_DEVICE bool exists() const {
    const auto [a, b, c] = corners;
    return (a != b) & (b != c) & (c != a) & (greater(a, greater(b, c)) != kNoSurfel);
  }
};

/// The count of a scan's triangles, and the sums of their widths and heights in whole pixels.
struct TriangleSizes {
  uint64_t of[3];
};

/// How far apart a scan's neighbours usually are, in pixels.
struct Spacing {
  float columns;
  float rows;

  TSDF_HOST_DEVICE static Spacing of(const TriangleSizes& sizes) {
    const auto count = static_cast<float>(greater<uint64_t>(sizes.of[0], 1));
    return {greater(static_cast<float>(sizes.of[1]) / count, 1.0F),
            greater(static_cast<float>(sizes.of[2]) / count, 1.0F)};
  }
};

/// How far a surfel may be along its ray from where its neighbours put it, in voxels. A LiDAR's
/// noise of 2 cm becomes 5 cm when two returns predict a third, however small the voxels are.
TSDF_HOST_DEVICE inline float rangeToleranceOf(const ScanView& view) {
  constexpr float kLeastM = 0.1F;
  return greater(kLeastM * view.units_per_m / kGridUnits, 1.0F);
}

struct RangeImage {
  const Bearing* bearings;  ///< By the surfels' numbers.
  SurfelImage nearest;
  float range_tolerance;  ///< In voxels.

  /// The surfel that is nearest to a place so many pixels from a bearing, or kNoSurfel.
  [[nodiscard]] TSDF_HOST_DEVICE uint32_t beside(const Bearing& from, float columns,
                                                 float rows) const {
    return nearest.at(floorToInt(from.column + columns), floorToInt(from.row + rows));
  }

  /// One half, 0 or 1, of the square of four pixels that starts at this one, which must not be in
  /// the last row. Most are no triangle, since they hold a surfel twice.
  [[nodiscard]] TSDF_HOST_DEVICE SurfelTriangle triangleAt(int column, int row, int half) const {
    return {{nearest.pixels[nearest.indexOf(column, row)],
             nearest.pixels[nearest.indexOf(column + 1 - half, row + half)],
             nearest.pixels[nearest.indexOf(column + 1, row + 1)]}};
  }

  [[nodiscard]] TSDF_HOST_DEVICE TriangleSizes sizeOf(const SurfelTriangle& triangle) const {
    const Bearing& a = bearings[triangle.corners[0]];
    const Bearing& b = bearings[triangle.corners[1]];
    const Bearing& c = bearings[triangle.corners[2]];
    const Float3 columns{columnsBetween(a, b), columnsBetween(b, c), columnsBetween(c, a)};
    const Float3 rows{b.row - a.row, c.row - b.row, a.row - c.row};
    return {{1, static_cast<uint64_t>(roundToInt(maxMagnitude(columns))),
             static_cast<uint64_t>(roundToInt(maxMagnitude(rows)))}};
  }
};

}  // namespace tsdf
