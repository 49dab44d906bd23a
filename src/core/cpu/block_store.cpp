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

template <typename Cell>
void addCells(const Cell* added, Cell* sums) {
  for (int i = 0; i < kBlockVoxels; ++i) sums[i] = sums[i] + added[i];
}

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

const Voxel* BlockStore::find(PackedKey key) const {
  const Shard& shard = shards_[shardOf(key)];
  const uint32_t number = shard.find(key);
  return number != KeyIndex::kAbsent ? shard.blocks[number].voxels : nullptr;
}

void BlockStore::add(std::span<const BlockView> blocks, BlockKey anchor) {
  // Next to kilobytes of sums, a key costs too little to share out.
  std::vector<std::pair<Shard*, uint32_t>> places;
  places.reserve(blocks.size());
  for (const BlockView& block : blocks) {
    const PackedKey key = packKey(block.key - anchor);
    Shard& shard = shards_[shardOf(key)];
    places.emplace_back(&shard, shard.insert(key));
  }
  parallelFor(blocks.size(), 16, [&](size_t i) {
    StoredBlock& stored = places[i].first->blocks[places[i].second];
    addCells(blocks[i].voxels, voxelsOf(stored));
    if (hasWeight(blocks[i].colors)) addCells(blocks[i].colors, colorsOf(stored));
  });
}

void BlockStore::clear() {
  for (Shard& shard : shards_) shard = Shard();
  for (Arena& arena : arenas_) {
    arena.slabs.clear();
    arena.unused_bytes = 0;
  }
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
