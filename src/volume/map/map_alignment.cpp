// The part of Map that aligns frames to the sum.

#include <set>
#include <unordered_map>

#include "volume/cpu/aligner.h"
#include "volume/map/map.h"

namespace tsdf {
namespace {

/// Copies of some blocks of a volume that has spilled. It notes the others that are asked for.
class FetchedBlocks {
 public:
  FetchedBlocks(const SparseVolume& volume, BlockKey anchor) : volume_(volume), anchor_(anchor) {}

  [[nodiscard]] const Voxel* voxelsOf(PackedKey key) const { return layerOf(&Copy::voxels, key); }
  [[nodiscard]] const ColorVoxel* colorsOf(PackedKey key) const {
    return layerOf(&Copy::colors, key);
  }

  /// Fetches the blocks that were asked for in vain. Returns false if there were none.
  bool fetchMissed(bool with_colors) {
    BlockKeys keys;
    for (const PackedKey key : std::exchange(missed_, {})) {
      copies_[key] = {};
      keys.push_back(anchor_ + unpackKey(key));
    }
    if (keys.empty()) return false;
    const std::unique_ptr<BlockStream> blocks = volume_.blocks(&keys);
    for (BlockChunk chunk; !(chunk = blocks->next()).blocks.empty(); chunk = {}) {
      for (const BlockView& block : chunk.blocks) {
        Copy& copy = copies_[packKey(block.key - anchor_)];
        copy.voxels.assign(block.voxels, block.voxels + kBlockVoxels);
        if (with_colors && block.colors != nullptr)
          copy.colors.assign(block.colors, block.colors + kBlockVoxels);
      }
    }
    return true;
  }

 private:
  struct Copy {
    std::vector<Voxel> voxels;
    std::vector<ColorVoxel> colors;
  };

  template <typename Cell>
  const Cell* layerOf(std::vector<Cell> Copy::* layer, PackedKey key) const {
    if (const auto found = copies_.find(key); found != copies_.end())
      return (found->second.*layer).empty() ? nullptr : (found->second.*layer).data();
    // The neighbours come along, since the next steps mostly need them.
    const std::scoped_lock lock(mutex_);
    for (int i = 0; i < 27; ++i) {
      const PackedKey near = packKey(unpackKey(key) + Int3{i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1});
      if (!copies_.contains(near)) missed_.insert(near);
    }
    return nullptr;
  }

  const SparseVolume& volume_;
  BlockKey anchor_;
  std::unordered_map<PackedKey, Copy> copies_;
  mutable std::mutex mutex_;
  mutable std::set<PackedKey> missed_;
};

}  // namespace

AlignmentResult Map::align(std::span<const Probe> probes, const AlignmentTask& task) {
  const bool has_spilled = loaded().hasSpilled();
  const AlignmentGrid grid{sums().centre().value_or(BlockKey{}), settings_.voxel_size_m,
                           static_cast<float>(settings_.truncation_m / settings_.voxel_size_m)};
  if (!has_spilled) return sums().backend().align(grid, probes, task);
  flushUnlessFree(memory().limitBytes() / 3);
  FetchedBlocks blocks(sums(), grid.anchor);
  while (true) {
    // A try that missed no block has the result that the whole volume would give.
    const AlignmentResult result = alignOnHost(grid, blocks, probes, task);
    if (!blocks.fetchMissed(task.uses_color)) return result;
  }
}

}  // namespace tsdf
