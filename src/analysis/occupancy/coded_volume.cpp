#include "analysis/occupancy/coded_volume.h"

#include "base/parallel.h"

namespace tsdf {

Double3 CodedBlock::slopeAt(int i) const {
  const auto along = [&](int axis) {
    const VoxelCode before = beside(i, 2 * axis);
    const VoxelCode after = beside(i, 2 * axis + 1);
    const int rise =
        levelOf(after != 0 ? after : codes[i]) - levelOf(before != 0 ? before : codes[i]);
    return before != 0 && after != 0 ? rise / 2.0 : rise;
  };
  return {along(0), along(1), along(2)};
}

CodedVolume::CodedVolume(BlockStream& blocks, const HoldRule& rule, const MemoryBudget& memory)
    : rule_(rule) {
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    const size_t earlier = size();
    if (earlier == 0) anchor_ = chunk.blocks[0].key;
    // The index and the keys may double, and a caller's budget does not count what we hold.
    constexpr size_t kIndexBytes = 96;
    memory.require(
        chunk.blocks.size() * sizeof(Codes) + (earlier + chunk.blocks.size()) * kIndexBytes,
        "the map takes an eighth of the volume, which", Message("crop it with {bounds}"));
    for (const BlockView& block : chunk.blocks) {
      if (!isWithinReach(block.key, anchor_))
        throw InputError(Message("the volume is too wide for one map. Crop it with {bounds}."));
      index_.insert(packKey(keys_.emplace_back(block.key - anchor_)));
    }
    codes_.resize(size());
    parallelFor(chunk.blocks.size(), 16, [&](size_t i) {
      std::transform(chunk.blocks[i].voxels, chunk.blocks[i].voxels + kBlockVoxels,
                     codes_[earlier + i].begin(),
                     [rule](Voxel voxel) { return rule.codeOf(voxel); });
    });
  }
  for (uint32_t number = 0; number < size(); ++number) {
    int found = 0;
    for (const VoxelCode code : codes_[number]) found |= int{isInside(code)} | (code & 1);
    if (found != 0) near_surfaces_.push_back(number);
  }
}

CodedBlock CodedVolume::block(size_t number) const {
  static constexpr Codes kUnknown{};
  CodedBlock block{firstVoxelOf(number), codes_[number].data(), {}};
  for (int side = 0; side < 6; ++side) {
    const uint32_t near = index_.find(packKey(keys_[number] + stepToSide(side)));
    block.sides[side] = near != KeyIndex::kAbsent ? codes_[near].data() : kUnknown.data();
  }
  return block;
}

}  // namespace tsdf
