#pragma once

#include <array>
#include <deque>

#include "analysis/field.h"
#include "rules/live/holding.h"
#include "volume/blocks/key_index.h"

namespace tsdf {

/// A block's codes, and those of the six blocks beside it.
struct CodedBlock {
  /// Its first voxel, from the volume's anchor.
  Int3 first;
  const VoxelCode* codes;
  std::array<const VoxelCode*, 6> sides;

  /// The code that is so many steps from voxel `i` toward that side.
  [[nodiscard]] VoxelCode beside(int i, int side, int steps = 1) const {
    const Int3 near = voxelInBlock(i) + stepToSide(side) * steps;
    return (blockOf(near) == Int3{} ? codes : sides[side])[indexInBlock(near)];
  }
  /// Whether a voxel that is inside has a neighbour that is outside.
  [[nodiscard]] bool isOnSurface(int i) const {
    for (int side = 0; side < 6; ++side) {
      if (isOutside(beside(i, side))) return true;
    }
    return false;
  }
  /// How the level rises at a known voxel, by those of its neighbours that are known.
  [[nodiscard]] Double3 slopeAt(int i) const;
};

/// A copy of a volume with a byte for each voxel, in which neighbours are at hand.
class CodedVolume {
 public:
  /// Throws ResourceError unless the copy fits in memory.
  CodedVolume(BlockStream& blocks, const HoldRule& rule, const MemoryBudget& memory);

  [[nodiscard]] size_t size() const { return keys_.size(); }
  [[nodiscard]] CodedBlock block(size_t number) const;
  [[nodiscard]] Int3 firstVoxelOf(size_t number) const { return keys_[number] * kBlockSide; }
  /// The voxel in the world that positions count from.
  [[nodiscard]] Double3 anchorVoxel() const { return anchor_.as<double>() * double{kBlockSide}; }
  [[nodiscard]] const HoldRule& rule() const { return rule_; }

  /// The blocks that have a voxel inside a surface, or one that was hit again and again. All others
  /// hold only empty and unknown space.
  [[nodiscard]] const std::vector<uint32_t>& nearSurfaces() const { return near_surfaces_; }

 private:
  using Codes = std::array<VoxelCode, kBlockVoxels>;

  HoldRule rule_;
  BlockKey anchor_{};
  std::vector<Int3> keys_;
  KeyIndex index_;
  std::deque<Codes> codes_;
  std::vector<uint32_t> near_surfaces_;
};

}  // namespace tsdf
