#pragma once

// How a scan's points become surfels: one mean point for each half-voxel cell, with a normal.
// docs/fusion.md states the rule in words.
//
// Positions are integers, kGridUnits to a voxel, from the corner of the sensor's block. Sums of
// them are exact, so no result depends on the order of the points.

#include "rules/block.h"

namespace tsdf {

constexpr int kGridBits = 8;
constexpr int kGridUnits = 1 << kGridBits;
constexpr int kCellBits = kGridBits - 1;
/// A point must be nearer to the sensor than this, so that its cell has a key.
constexpr float kScanReachVoxels = 130000;

/// What is known of where a scan was seen from.
enum class Viewing : uint8_t {
  kFromOrigin,      ///< The origin of the points' frame.
  kAlongDirection,  ///< Far away, so that all rays are parallel.
  kUnknown,         ///< Only the normals tell front from back.
};

/// A scan as the kernels read it. The host derives it once, in double.
struct ScanView {
  const Float3* points_m;  ///< In the sensor's frame.
  const Float3* normals;   ///< Null, or one for each point. Zero or NaN stands for none.
  const Rgba* colors;      ///< Null, or one for each point.
  uint32_t count;
  bool on_device;
  bool along_rays;  ///< CloudMethod::kRay.
  bool free_space;  ///< The rays add to all voxels that they cross.
  bool bridges;     ///< Gaps between neighbouring rays are closed. It needs Viewing::kFromOrigin.
  Viewing viewing;
  float min_range_m2;
  float max_range_m2;
  float clear_voxels;  ///< A ray clears nothing farther from the sensor, and a surfel there adds
                       ///< nothing.
  VoxelBox region;     ///< From the anchor's first voxel.

  Int3 sensor_block;  ///< From the volume's anchor.
  Float3 sensor;      ///< In grid units.
  Mat3<float> world_from_sensor;
  float units_per_m;
  Float3 direction;  ///< Of unit length, for Viewing::kAlongDirection.
  float ray_voxels;  ///< How long those parallel rays are.
  float truncation_voxels;
  float samples_per_voxel;
};

/// Three sums and a count, wrapping around like two's complement.
struct Sums {
  uint64_t of[4];

  TSDF_HOST_DEVICE static Sums one(Int3 value) {
    const Vec3<uint64_t> wide = value.as<int64_t>().as<uint64_t>();
    return {{wide.x, wide.y, wide.z, 1}};
  }
  /// The mean, rounded toward zero. The count must not be 0.
  [[nodiscard]] TSDF_HOST_DEVICE Int3 mean() const {
    const Vec3<int64_t> total = Vec3<uint64_t>{of[0], of[1], of[2]}.as<int64_t>();
    return (of[3] == 1 ? total : total / static_cast<int64_t>(of[3])).as<int32_t>();
  }
};

/// Adds one set of sums to another, such as Sums or Moments.
template <typename Words>
TSDF_HOST_DEVICE void addWords(Words& total, const Words& more) {
  for (size_t i = 0; i < sizeof(Words) / sizeof(uint64_t); ++i) total.of[i] += more.of[i];
}

struct Surfel {
  Int3 position;
  Float3 normal;  ///< Of unit length, or zero for none.
  Rgba color;
  /// Squared distances within its plane count 1 + this times, which makes its patch narrower.
  float narrowing;
  bool is_leaf;  ///< Whether it lies among scattered returns, as those of foliage are.
};

/// The narrowing of a surfel whose neighbours are far apart.
constexpr float kSparseNarrowing = 1.1F;

/// Names a cell of one scan of a batch: 1, the scan in 6 bits, and 3 x 19 bits of coordinates.
using CellKey = uint64_t;

TSDF_HOST_DEVICE inline CellKey cellKey(Int3 cell, uint32_t scan) {
  const Vec3<uint64_t> at = (cell + Int3{1 << 18, 1 << 18, 1 << 18}).as<uint64_t>();
  return uint64_t{64 + scan} << 57 | at.x << 38 | at.y << 19 | at.z;
}

TSDF_HOST_DEVICE inline uint32_t scanOf(CellKey key) { return key >> 57 & 63; }

/// The cell of 2^bits grid units that holds a position.
TSDF_HOST_DEVICE inline Int3 cellAt(Int3 position, int bits) {
  return {position.x >> bits, position.y >> bits, position.z >> bits};
}

/// False for a point that is out of range, not finite, or at the sensor.
TSDF_HOST_DEVICE inline bool placePoint(const ScanView& view, uint32_t point, Int3& position) {
  const Float3 point_m = view.points_m[point];
  const float range_m2 = dot(point_m, point_m);
  if (!(range_m2 >= view.min_range_m2 && range_m2 <= view.max_range_m2)) return false;
  position = floorToInt((view.world_from_sensor * point_m) * view.units_per_m + view.sensor);
  return true;
}

/// Zero sums for a point with no normal. Many programs write normals with either sign, so where the
/// sensor is known they are turned toward it.
TSDF_HOST_DEVICE inline Sums normalOfPoint(const ScanView& view, uint32_t point) {
  const Float3 given = view.normals[point];
  const float size = dot(given, given);
  if (!(size > 1e-30F && size < 1e30F)) return {};
  const Float3 in_world = normalized(view.world_from_sensor * given);
  const float away = view.viewing == Viewing::kFromOrigin ? dot(given, view.points_m[point])
                                                          : dot(in_world, view.direction);
  const Float3 normal = in_world * (away > 0 ? -16384.0F : 16384.0F);
  return Sums::one({roundToInt(normal.x), roundToInt(normal.y), roundToInt(normal.z)});
}

TSDF_HOST_DEVICE inline Sums colorOfPoint(const ScanView& view, uint32_t point) {
  const Rgba color = view.colors[point];
  if (!isColor(color)) return {};
  return Sums::one(
      Vec3<uint32_t>{channelOf(color, 0), channelOf(color, 1), channelOf(color, 2)}.as<int32_t>());
}

TSDF_HOST_DEVICE inline Surfel surfelOf(const Sums& positions, const Sums& normals,
                                        const Sums& colors) {
  Surfel surfel{positions.mean(), {}, 0, 0, false};
  if (normals.of[3] != 0) surfel.normal = normalized(normals.mean().as<float>());
  if (colors.of[3] != 0) {
    const Vec3<uint32_t> mean = colors.mean().as<uint32_t>();
    surfel.color = makeRgba(mean.x, mean.y, mean.z);
  }
  return surfel;
}

TSDF_HOST_DEVICE inline bool hasNormal(const Surfel& surfel) {
  return !(surfel.normal == Float3{});
}

/// The way from the sensor to a surfel.
struct Ray {
  Float3 direction;  ///< Of unit length, or zero if it is not known.
  float voxels;
};

TSDF_HOST_DEVICE inline Ray rayTo(const ScanView& view, const Surfel& surfel) {
  if (view.viewing != Viewing::kFromOrigin) return {view.direction, view.ray_voxels};
  const Float3 way = surfel.position.as<float>() - view.sensor;
  return {normalized(way), length(way) * (1.0F / kGridUnits)};
}

}  // namespace tsdf
