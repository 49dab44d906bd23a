#pragma once

#include <array>
#include <span>
#include <vector>

#include "rules/scans/scan_rule.h"
#include "volume/blocks/key_index.h"
#include "volume/cpu/block_store.h"

namespace tsdf {

/// Finds the voxels that a scan shows to be free, and adds to them. It keeps its buffers from one
/// scan to the next.
class CrossedVoxels {
 public:
  /// Only Pass::kAdd makes new blocks.
  void apply(const ScanView& view, std::span<const Surfel> surfels, Pass pass, BlockStore& store);

 private:
  /// A bit for each voxel of some blocks.
  struct Marks {
    using Slices = std::array<uint64_t, kBlockSide>;

    KeyIndex index;
    std::vector<PackedKey> keys;
    std::vector<Slices> blocks;

    Slices& at(PackedKey key);
    /// With a `store`, only its blocks are marked.
    void markRay(const ScanView& view, const Surfel& surfel, const BlockStore* store);
    void shield(const ScanView& view, const Surfel& surfel);
  };

  void addTo(BlockStore& store, Pass pass) const;

  /// Each thread has its own, and they are joined in the first.
  std::vector<Marks> marks_;
};

}  // namespace tsdf
