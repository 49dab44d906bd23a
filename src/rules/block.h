#pragma once

#include "rules/vec3.h"
#include "rules/voxel.h"

namespace tsdf {

constexpr int kBlockSide = 8;
constexpr int kSliceVoxels = kBlockSide * kBlockSide;
constexpr int kBlockVoxels = kSliceVoxels * kBlockSide;

/// Block (i, j, k) holds the voxels from (8i, 8j, 8k) to (8i + 7, 8j + 7, 8k + 7).
using BlockKey = Int3;

/// A block that somebody else owns. In both layers x runs fastest, then y, then z.
struct BlockView {
  BlockKey key;
  const Voxel* voxels;
  const ColorVoxel* colors;  ///< Null where there is no colour.
};

TSDF_HOST_DEVICE constexpr BlockKey blockOf(Int3 voxel) {
  return {voxel.x >> 3, voxel.y >> 3, voxel.z >> 3};
}

TSDF_HOST_DEVICE constexpr int indexInBlock(Int3 voxel) {
  return (voxel.x & 7) | (voxel.y & 7) << 3 | (voxel.z & 7) << 6;
}

TSDF_HOST_DEVICE constexpr Int3 voxelInBlock(int index) {
  return {index & 7, (index >> 3) & 7, index >> 6};
}

/// The step from a cube's lowest corner to one of its 8.
TSDF_HOST_DEVICE constexpr Int3 cornerOfCell(int corner) {
  return {corner & 1, (corner >> 1) & 1, corner >> 2};
}

/// The centre of a voxel in the world, in voxels. `in_block` may reach outside the block.
TSDF_HOST_DEVICE inline Double3 voxelCentre(BlockKey key, Int3 in_block) {
  return key.as<double>() * double{kBlockSide} + in_block.as<double>() + Double3{0.5, 0.5, 0.5};
}

/// A block's offset from the volume's anchor in 3 x 21 bits. It sorts as the keys do.
using PackedKey = uint64_t;

constexpr PackedKey kNoKey = 0;
/// Offsets from the anchor must be smaller than this on every axis.
constexpr int32_t kKeyReach = 1 << 20;

/// The voxels from `first` to `last` on every axis.
struct VoxelBox {
  Int3 first;
  Int3 last;

  TSDF_HOST_DEVICE static constexpr VoxelBox of(BlockKey block) {
    return {block * kBlockSide, block * kBlockSide + Int3{7, 7, 7}};
  }
  TSDF_HOST_DEVICE static constexpr VoxelBox around(Int3 voxel, int reach) {
    return {voxel - Int3{reach, reach, reach}, voxel + Int3{reach, reach, reach}};
  }
  [[nodiscard]] TSDF_HOST_DEVICE constexpr bool holds(const VoxelBox& other) const {
    return other.first.x >= first.x && other.first.y >= first.y && other.first.z >= first.z &&
           other.last.x <= last.x && other.last.y <= last.y && other.last.z <= last.z;
  }
  [[nodiscard]] TSDF_HOST_DEVICE constexpr bool holds(Int3 voxel) const {
    return holds(VoxelBox{voxel, voxel});
  }
  [[nodiscard]] TSDF_HOST_DEVICE constexpr bool meets(const VoxelBox& other) const {
    return holds(VoxelBox{other.last, other.first});
  }
};

/// No voxel with a packed key lies this far from the anchor.
constexpr int32_t kBeyondAllVoxels = 2 * kKeyReach * kBlockSide;
constexpr VoxelBox kAllVoxels = VoxelBox::around({}, kBeyondAllVoxels);

/// Whether a block and its neighbours have packed keys from that anchor.
inline bool isWithinReach(BlockKey key, BlockKey anchor) {
  return maxMagnitude(key.as<double>() - anchor.as<double>()) + 2 < kKeyReach;
}

TSDF_HOST_DEVICE constexpr PackedKey packKey(Int3 from_anchor) {
  return static_cast<uint64_t>(from_anchor.x + kKeyReach) << 42 |
         static_cast<uint64_t>(from_anchor.y + kKeyReach) << 21 |
         static_cast<uint64_t>(from_anchor.z + kKeyReach);
}

TSDF_HOST_DEVICE constexpr Int3 unpackKey(PackedKey key) {
  constexpr uint64_t kField = 2 * kKeyReach - 1;
  return {static_cast<int32_t>((key >> 42) & kField) - kKeyReach,
          static_cast<int32_t>((key >> 21) & kField) - kKeyReach,
          static_cast<int32_t>(key & kField) - kKeyReach};
}

/// Every bit of the result depends on all three coordinates.
TSDF_HOST_DEVICE constexpr uint32_t hashOf(PackedKey key) {
  return static_cast<uint32_t>(((key ^ key >> 31) * 0x9E3779B97F4A7C15) >> 32);
}

}  // namespace tsdf
