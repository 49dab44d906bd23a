#pragma once

#include <vector>

#include "tsdf/live.h"
#include "volume/map/block_follower.h"

namespace tsdf {

/// Remembers which patches a caller holds, and gives it those that differ now.
class PatchFeed {
 public:
  /// If this throws, the next call makes up for it.
  MeshUpdates next(const SparseVolume& volume, const MeshRule& rule);

 private:
  void catchUp(const SparseVolume& volume, const MeshRule& rule);
  [[nodiscard]] MeshPatches make(const SparseVolume& volume, std::span<const PackedKey> keys,
                                 const MeshRule& rule) const;

  BlockFollower blocks_;
  MeshRule rule_;
  BlockSet shown_;
  BlockSet outdated_;
  /// Patches that the caller holds, and that are out of the anchor's reach since it moved.
  std::vector<BlockKey> left_behind_;
};

}  // namespace tsdf
