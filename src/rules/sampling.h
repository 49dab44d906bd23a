#pragma once

// The field between voxel centres: trilinear interpolation and its exact gradient.

#include <limits>

#include "rules/block.h"
#include "tsdf/sample.h"

namespace tsdf {

/// Where a volume's voxels lie, and what their samples mean.
struct SampleGrid {
  /// A point is placed in fixed point, so that it is as exact far from the origin as near it. A
  /// float holds a fraction of this many bits whole.
  static constexpr int kFractionBits = 24;
  static constexpr int64_t kStepsPerVoxel = int64_t{1} << kFractionBits;

  double steps_per_m;
  BlockKey anchor;
  float m_per_sample;
  float slope_per_sample;  ///< Turns a difference between neighbours into a gradient.

  static SampleGrid of(double voxel_size_m, double truncation_m, BlockKey anchor) {
    return {kStepsPerVoxel / voxel_size_m, anchor, static_cast<float>(truncation_m / kMaxSample),
            static_cast<float>(truncation_m / kMaxSample / voxel_size_m)};
  }
};

constexpr float kUnknownDistance = std::numeric_limits<float>::quiet_NaN();

TSDF_HOST_DEVICE inline Sample unobservedSample() { return {kUnknownDistance, {0, 0, 0}, 0}; }

/// On one axis: the last voxel, from the anchor's first, whose centre is not beyond the point, and
/// the way on to the next. False if no block can be there.
TSDF_HOST_DEVICE inline bool placeOnAxis(const SampleGrid& grid, double position_m, int32_t anchor,
                                         int32_t& voxel, float& fraction) {
  const double steps = position_m * grid.steps_per_m;
  if (!(steps > -0x1p60 && steps < 0x1p60)) return false;
  const int64_t fixed = static_cast<int64_t>(steps) - SampleGrid::kStepsPerVoxel / 2;
  const int64_t from_anchor = (fixed >> SampleGrid::kFractionBits) - int64_t{anchor} * kBlockSide;
  constexpr int64_t kReach = int64_t{kKeyReach - 1} * kBlockSide;
  if (from_anchor <= -kReach || from_anchor >= kReach) return false;
  voxel = static_cast<int32_t>(from_anchor);
  fraction = static_cast<float>(static_cast<int32_t>(fixed & (SampleGrid::kStepsPerVoxel - 1))) *
             (1.0F / SampleGrid::kStepsPerVoxel);
  return true;
}

TSDF_HOST_DEVICE inline float between(float a, float b, float toward_b) {
  return a + (b - a) * toward_b;
}

struct CellValue {
  float level;
  Float3 gradient;  ///< Per voxel.
};

/// `levels` are the values at a cell's corners, x fastest.
TSDF_HOST_DEVICE inline CellValue interpolateCell(const float* levels, Float3 place) {
  float face[2];
  float face_dx[2];
  float face_dy[2];
  for (int z = 0; z < 2; ++z) {
    const float* corner = levels + 4 * z;
    const float low = between(corner[0], corner[1], place.x);
    const float high = between(corner[2], corner[3], place.x);
    face[z] = between(low, high, place.y);
    face_dx[z] = between(corner[1] - corner[0], corner[3] - corner[2], place.y);
    face_dy[z] = high - low;
  }
  return {between(face[0], face[1], place.z),
          {between(face_dx[0], face_dx[1], place.z), between(face_dy[0], face_dy[1], place.z),
           face[1] - face[0]}};
}

/// Reads the mean samples at a cell's corners, and returns their least weight. With 0 the levels
/// are not valid. `blocks.voxelsOf(key)` gives a block's voxels, or null.
template <typename Blocks>
TSDF_HOST_DEVICE uint32_t readCell(const Blocks& blocks, Int3 cell, float* levels) {
  // A bit for each axis on which the cell reaches into the next block.
  const int crossings =
      ((cell.x & 7) == 7 ? 1 : 0) | ((cell.y & 7) == 7 ? 2 : 0) | ((cell.z & 7) == 7 ? 4 : 0);
  const Voxel* holders[8];
  Voxel voxels[8];
  for (int corner = 0; corner < 8; ++corner) {
    const Int3 at = cell + cornerOfCell(corner);
    holders[corner] = (corner & crossings) == corner ? blocks.voxelsOf(packKey(blockOf(at)))
                                                     : holders[corner & crossings];
    if (holders[corner] == nullptr) return 0;
    voxels[corner] = holders[corner][indexInBlock(at)];
  }
  uint32_t weight = kMaxWeight;
  for (const Voxel voxel : voxels) weight = lesser(weight, weightOf(voxel));
  for (int corner = 0; corner < 8 && weight > 0; ++corner)
    levels[corner] = meanSampleOf(voxels[corner]);
  return weight;
}

/// Finds the cell that holds the point, and the point's place in that cell.
TSDF_HOST_DEVICE inline bool placeInGrid(const SampleGrid& grid, Double3 point_m, Int3& cell,
                                         Float3& place) {
  return placeOnAxis(grid, point_m.x, grid.anchor.x, cell.x, place.x) &&
         placeOnAxis(grid, point_m.y, grid.anchor.y, cell.y, place.y) &&
         placeOnAxis(grid, point_m.z, grid.anchor.z, cell.z, place.z);
}

template <typename Blocks>
TSDF_HOST_DEVICE Sample sampleField(const SampleGrid& grid, const Blocks& blocks, Double3 point_m) {
  Int3 cell{};
  Float3 place{};
  if (!placeInGrid(grid, point_m, cell, place)) return unobservedSample();
  float levels[8];
  const uint32_t weight = readCell(blocks, cell, levels);
  if (weight == 0) return unobservedSample();
  const CellValue value = interpolateCell(levels, place);
  const Float3 gradient = value.gradient * grid.slope_per_sample;
  return {value.level * grid.m_per_sample,
          {gradient.x, gradient.y, gradient.z},
          static_cast<float>(weight) * (1.0F / kFullWeight)};
}

struct PointBatch {
  const void* points_m;  ///< x, y and z of each.
  bool doubles;
  size_t count;

  [[nodiscard]] TSDF_HOST_DEVICE size_t pointBytes() const { return doubles ? 24 : 12; }

  [[nodiscard]] TSDF_HOST_DEVICE Double3 pointAt(size_t i) const {
    if (doubles) {
      const double* point = static_cast<const double*>(points_m) + 3 * i;
      return {point[0], point[1], point[2]};
    }
    const float* point = static_cast<const float*>(points_m) + 3 * i;
    return {point[0], point[1], point[2]};
  }
};

/// Points and the array for their samples, both in host memory or both in the GPU's.
struct SampleBatch : PointBatch {
  Sample* samples;
};

}  // namespace tsdf
