#pragma once

#include "rules/block.h"

namespace tsdf {

/// What a voxel keeps of its sums. Its mean distance and colour stay, as far as rounding allows.
struct ForgetRule {
  enum class BoxUse : uint8_t { kNone, kKeep, kDrop };

  /// The share of its weight that a voxel keeps, rounded down, so that fading ends in nothing.
  double kept_share = 1;
  uint32_t most_weight = kMaxWeight;
  /// A rule with a box scales nothing.
  BoxUse box_use = BoxUse::kNone;
  VoxelBox box{};  ///< From the anchor's first voxel, as the blocks below are.

  /// Whether the box leaves the whole block as it is.
  [[nodiscard]] TSDF_HOST_DEVICE bool spares(Int3 block) const {
    if (box_use == BoxUse::kKeep) return box.holds(VoxelBox::of(block));
    return box_use == BoxUse::kDrop && !box.meets(VoxelBox::of(block));
  }

  /// Changes voxel `i` of a block, whose `colors` may be null. Returns false if it stays the same.
  TSDF_HOST_DEVICE bool apply(Int3 block, int i, Voxel* voxels, ColorVoxel* colors) const {
    const uint32_t weight = weightOf(voxels[i]);
    const bool is_dropped =
        box_use != BoxUse::kNone &&
        box.holds(block * kBlockSide + voxelInBlock(i)) == (box_use == BoxUse::kDrop);
    const uint32_t kept =
        is_dropped ? 0 : lesser(static_cast<uint32_t>(weight * kept_share), most_weight);
    if (kept == weight) return false;
    const double share = static_cast<double>(kept) / weight;
    const int64_t sum = sumOf(voxels[i]);
    // Rounding must not move a voxel to the other side of the surface.
    const int64_t kept_sum =
        sum < 0 ? -greater(scaled(-sum, share), int64_t{1}) : scaled(sum, share);
    voxels[i] = kept > 0 ? makeVoxel(kept_sum, kept) : 0;
    if (colors != nullptr && colors[i].weight > 0)
      colors[i] = kept > 0 ? scaled(colors[i], share) : ColorVoxel{};
    return true;
  }

 private:
  /// Needs a sum that is not negative.
  TSDF_HOST_DEVICE static int64_t scaled(int64_t sum, double share) {
    // These two operations give the same bits anywhere.
    // NOLINTNEXTLINE(bugprone-incorrect-roundings)
    return static_cast<int64_t>(static_cast<double>(sum) * share + 0.5);
  }

  TSDF_HOST_DEVICE static ColorVoxel scaled(const ColorVoxel& color, double share) {
    const auto weight = static_cast<uint32_t>(greater(scaled(color.weight, share), int64_t{1}));
    const double exact_share = static_cast<double>(weight) / color.weight;
    const auto channel = [&](uint32_t sum) {
      return static_cast<uint32_t>(scaled(sum, exact_share));
    };
    return {channel(color.red), channel(color.green), channel(color.blue), weight};
  }
};

}  // namespace tsdf
