#pragma once

// Surfaces that rays have outvoted. A ray that passes a voxel adds the greatest sample, so it
// leaves `weight * kMaxSample - sum` as it was: that is a count of hits, which every volume holds.
// In front of a standing surface the mean falls toward it. Where the mean lies in a valley instead,
// a surface was hit right there.

#include "rules/block.h"

namespace tsdf {

/// A voxel in a byte: its level, and in the lowest bit whether it was hit again and again. It is 0
/// if the voxel is unknown.
using VoxelCode = uint8_t;

/// A level is the mean sample in so many steps to a truncation, rounded down.
constexpr int kLevels = 64;

TSDF_HOST_DEVICE constexpr int levelOf(VoxelCode code) { return (code >> 1) - kLevels; }
TSDF_HOST_DEVICE constexpr bool isInside(VoxelCode code) { return code != 0 && levelOf(code) < 0; }
TSDF_HOST_DEVICE constexpr bool isOutside(VoxelCode code) { return levelOf(code) >= 0; }

struct HoldRule {
  /// Up to this level a valley is an obstacle. A surface passes it once about four times as many
  /// frames have seen through it as have seen it, so what has left still goes.
  static constexpr int kHeldLevel = kLevels / 2;
  /// Above this level, a few stray readings among many rays could make a valley.
  static constexpr int kFaintLevel = kLevels - 2;

  uint32_t min_weight = 1;
  /// The least count of hits, as a weight. With 0, nothing is held.
  uint32_t least_hits = 0;
  /// The levels to the length of a voxel. With 0, nothing is a sheet.
  int32_t voxel_levels = 0;

  friend bool operator==(const HoldRule&, const HoldRule&) = default;

  [[nodiscard]] TSDF_HOST_DEVICE bool wasHitOften(Voxel voxel) const {
    return least_hits > 0 && (int64_t{weightOf(voxel)} - least_hits) * kMaxSample >= sumOf(voxel);
  }

  [[nodiscard]] TSDF_HOST_DEVICE VoxelCode codeOf(Voxel voxel) const {
    if (weightOf(voxel) < min_weight) return 0;
    const int level = floorToInt(meanSampleOf(voxel) * (float{kLevels} / (kMaxSample + 1)));
    return static_cast<VoxelCode>(greater(level + kLevels, 1) << 1 | int{wasHitOften(voxel)});
  }

  /// Whether a voxel lies in a valley no higher than `most_level`. `beside(side, steps)` gives the
  /// code so many voxels away.
  template <typename Beside>
  [[nodiscard]] TSDF_HOST_DEVICE bool isValley(VoxelCode code, int most_level,
                                               const Beside& beside) const {
    const int level = levelOf(code);
    if ((code & 1) == 0 || level < 0 || level > most_level) return false;
    // Toward a surface, the distance falls by at least 0.58 voxels along one of the axes, and less
    // toward a faint one. An unknown neighbour has the lowest level of all.
    const int least = level - lesser(voxel_levels, kLevels - level) / 4;
    // Beside an outline, the mean may be flat for a voxel before it falls.
    for (int i = 0; i < 12; ++i) {
      if (levelOf(beside(i % 6, 1 + i / 6)) < least) return false;
    }
    return true;
  }

  /// Whether a surface that has no inside is nearer than `reach` levels. A table's top is such a
  /// sheet if it was seen from both sides, or only by rays that graze it.
  template <typename Beside>
  [[nodiscard]] TSDF_HOST_DEVICE bool isSheet(VoxelCode code, int reach,
                                              const Beside& beside) const {
    const int level = levelOf(code);
    if (level < 0 || level >= lesser(reach, int{kHeldLevel})) return false;
    for (int side = 0; side < 6; side += 2) {
      if (levelOf(lesser(beside(side, 1), beside(side + 1, 1))) >= level + voxel_levels / 2)
        return true;
    }
    return false;
  }

  /// Whether a voxel that is outside counts as an obstacle. A sheet must pass through it, and not
  /// be only the rim of a thing that has an inside.
  template <typename Beside>
  [[nodiscard]] TSDF_HOST_DEVICE bool holds(VoxelCode code, const Beside& beside) const {
    if (isValley(code, kHeldLevel, beside)) return true;
    bool is_sheet = isSheet(code, voxel_levels / 2, beside);
    for (int side = 0; side < 6 && is_sheet; ++side) is_sheet = !isInside(beside(side, 1));
    return is_sheet;
  }
};

/// The step to each of a voxel's six neighbours.
TSDF_HOST_DEVICE constexpr Int3 stepToSide(int side) {
  return unitVector<int>(side / 2) * (side % 2 * 2 - 1);
}

/// Finds the held voxels of a block that has memory.
class HeldVoxels {
 public:
  template <typename Blocks>
  TSDF_HOST_DEVICE HeldVoxels(const HoldRule& rule, const Blocks& blocks, PackedKey key,
                              const Voxel* voxels)
      : rule_(rule), voxels_(voxels) {
    for (int side = 0; side < 6; ++side)
      sides_[side] = blocks.voxelsOf(packKey(unpackKey(key) + stepToSide(side)));
  }

  [[nodiscard]] TSDF_HOST_DEVICE bool holds(int i) const {
    const Voxel voxel = voxels_[i];
    // This rules out most voxels with no division.
    constexpr int64_t kAboveHeld = (HoldRule::kHeldLevel + 2) * (kMaxSample + 1) / kLevels;
    if (static_cast<uint64_t>(sumOf(voxel)) >= static_cast<uint64_t>(kAboveHeld * weightOf(voxel)))
      return false;
    return rule_.holds(rule_.codeOf(voxel), [&](int side, int steps) {
      const Int3 near = voxelInBlock(i) + stepToSide(side) * steps;
      const Voxel* block = blockOf(near) == Int3{} ? voxels_ : sides_[side];
      return rule_.codeOf(block != nullptr ? block[indexInBlock(near)] : 0);
    });
  }

 private:
  HoldRule rule_;
  const Voxel* voxels_;
  const Voxel* sides_[6];
};

}  // namespace tsdf
