#include "core/cpu/block_store.h"

#include <atomic>
#include <utility>

#include "base/array.h"
#include "base/parallel.h"

namespace tsdf {
namespace {

constexpr size_t kSlabBytes = size_t{2} << 20;

/// Hands out blocks that stay where they are, in chunks small enough for a reader to buffer.
class StreamOfViews final : public BlockStream {
 public:
  explicit StreamOfViews(std::vector<BlockView> blocks) : blocks_(std::move(blocks)) {}

  BlockChunk next() override {
    const auto begin = blocks_.begin() + static_cast<ptrdiff_t>(done_);
    done_ = std::min(done_ + 2048, blocks_.size());
    return {{begin, blocks_.begin() + static_cast<ptrdiff_t>(done_)}, nullptr};
  }

 private:
  std::vector<BlockView> blocks_;
  size_t done_ = 0;
};

}  // namespace

BlockStore::BlockStore(size_t expected_blocks) {
  for (Shard& shard : shards_) shard.index_.reset(expected_blocks / kShards);
}

void* BlockStore::allocate(size_t bytes) {
  static std::atomic<size_t> threads_seen = 0;
  thread_local const size_t thread_number = threads_seen++;
  Arena& arena = arenas_[thread_number % arenas_.size()];
  const std::scoped_lock lock(arena.mutex);
  if (arena.unused_bytes < bytes) {
    arena.slabs.push_back(makePages(kSlabBytes));
    arena.unused_bytes = kSlabBytes;
    // A read before the first write would map the shared zero page, and the write would split it.
    *arena.slabs.back() = std::byte{};
  }
  arena.unused_bytes -= bytes;
  return arena.slabs.back().get() + (kSlabBytes - arena.unused_bytes - bytes);
}

Voxel* BlockStore::voxelsOf(StoredBlock& block) {
  if (block.voxels == nullptr) {
    block.voxels = static_cast<Voxel*>(allocate(kBlockVoxels * sizeof(Voxel)));
  }
  return block.voxels;
}

ColorVoxel* BlockStore::colorsOf(StoredBlock& block) {
  if (block.colors == nullptr) {
    block.colors = static_cast<ColorVoxel*>(allocate(kBlockVoxels * sizeof(ColorVoxel)));
  }
  return block.colors;
}

std::unique_ptr<BlockStream> BlockStore::stream(BlockKey anchor) const {
  ByShard<StoredBlock> filled;
  parallelFor(kShards, [&](size_t shard) {
    for (const StoredBlock& block : shards_[shard].blocks) {
      // Removing frames can leave a block empty.
      if (block.voxels != nullptr && hasWeight(block.voxels)) filled[shard].push_back(block);
    }
  });
  std::vector<StoredBlock> sorted;
  for (const auto& blocks : filled) sorted.insert(sorted.end(), blocks.begin(), blocks.end());
  std::ranges::sort(sorted, {}, &StoredBlock::key);
  std::vector<BlockView> views;
  views.reserve(sorted.size());
  for (const StoredBlock& block : sorted) {
    views.push_back({anchor + unpackKey(block.key), block.voxels, block.colors});
  }
  return std::make_unique<StreamOfViews>(std::move(views));
}

}  // namespace tsdf
