#pragma once

#include <algorithm>
#include <optional>

#include "volume/blocks/block_set.h"
#include "volume/map/sparse_volume.h"

namespace tsdf {

/// Keeps up with a volume's blocks, for something that is derived from them.
class BlockFollower {
 public:
  /// Returns the blocks that were written or erased since the last call. Returns nothing if all
  /// must be derived afresh, as on the first call. Only then may the anchor have moved.
  std::optional<BlockSet> catchUp(const SparseVolume& volume) {
    const BlockKey anchor = volume.centre().value_or(BlockKey{});
    const std::optional<BlockChanges> changes =
        mark_ && anchor == anchor_ ? volume.changedSince(*mark_) : std::nullopt;
    std::optional<BlockSet> changed;
    if (changes) {
      changed = BlockSet::of(changes->written);
      for (const PackedKey key : changes->erased) held_.erase(unpackKey(key));
      held_.insert(*changed);
      for (const PackedKey key : changes->erased) changed->insert(unpackKey(key));
    } else {
      held_ = BlockSet::of(volume.keys());
    }
    anchor_ = anchor;
    mark_ = volume.mark();
    return changed;
  }

  [[nodiscard]] BlockKey anchor() const { return anchor_; }
  [[nodiscard]] const BlockSet& held() const { return held_; }

  /// The keys in the world of the held blocks at and around some blocks.
  [[nodiscard]] BlockKeys heldAround(std::span<const PackedKey> keys) const {
    BlockKeys around;
    for (const PackedKey key : BlockSet::of(keys).grown().sharedWith(held_).keys())
      around.push_back(anchor_ + unpackKey(key));
    std::ranges::sort(around, std::less());
    return around;
  }

 private:
  std::optional<ChangeMark> mark_;
  BlockKey anchor_{};
  BlockSet held_;
};

}  // namespace tsdf
