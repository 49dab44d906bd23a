#pragma once

// The form in which rays read a volume. A cell is the cube between the centres of eight voxels, and
// is named by the lowest.

#include "rules/marching_cubes.h"

namespace tsdf {

/// A block that the surface passes through, with all that its cells need of its neighbours.
struct SurfaceBlock {
  /// Distances reach from voxel -1 to 9, for normals; colours from 0 to 8.
  static constexpr int kSide = kBlockSide + 3;
  static constexpr int kColorSide = kBlockSide + 1;
  static constexpr int kLevelsPerSample = 32;
  static constexpr int16_t kUnobserved = -32768;

  /// A bit for each cell that isCrossed() and is no lip.
  uint64_t crossed[kBlockSide];
  int16_t levels[kSide * kSide * kSide];
  Rgba colors[kColorSide * kColorSide * kColorSide];

  TSDF_HOST_DEVICE static constexpr int levelIndex(Int3 voxel) {
    return voxel.x + 1 + (voxel.y + 1 + (voxel.z + 1) * kSide) * kSide;
  }
  TSDF_HOST_DEVICE static constexpr int colorIndex(Int3 voxel) {
    return voxel.x + (voxel.y + voxel.z * kColorSide) * kColorSide;
  }

  TSDF_HOST_DEVICE static int16_t levelOf(Voxel voxel, const MeshRule& rule) {
    if (weightOf(voxel) < rule.min_weight) return kUnobserved;
    const int32_t level = roundToInt(meanSampleOf(voxel) * kLevelsPerSample);
    // Rounding must not move a voxel to the other side.
    return static_cast<int16_t>(sumOf(voxel) < 0 ? lesser(level, -1) : level);
  }

  /// 1 if a cell's corners are all observed, and not all on one side. It has no branches, so that a
  /// CPU takes a row of cells as one vector.
  [[nodiscard]] TSDF_HOST_DEVICE int isCrossed(Int3 cell) const {
    int16_t least = levels[levelIndex(cell)];
    int16_t most = least;
    for (int corner = 1; corner < 8; ++corner) {
      least = lesser(least, levels[levelIndex(cell + cornerOfCell(corner))]);
      most = greater(most, levels[levelIndex(cell + cornerOfCell(corner))]);
    }
    return int{least != kUnobserved} & int{least < 0} & int{most >= 0};
  }

  /// Needs isCrossed().
  [[nodiscard]] TSDF_HOST_DEVICE bool isLipAt(Int3 cell, const MeshRule& rule) const {
    float corners[8];
    for (int corner = 0; corner < 8; ++corner)
      corners[corner] = levels[levelIndex(cell + cornerOfCell(corner))];
    return rule.lip_step > 0 && isLip(corners, rule.lip_step * kLevelsPerSample);
  }
};

}  // namespace tsdf
