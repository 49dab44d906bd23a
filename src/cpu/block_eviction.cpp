// The part of BlockStore that keeps it within its limit.

#include <cstring>
#include <map>
#include <utility>

#include "backend/eviction.h"
#include "base/array.h"
#include "base/parallel.h"
#include "cpu/block_store.h"

namespace tsdf {

size_t BlockStore::reserve(size_t blocks) {
  clear();
  // Its entry, its place in a stream, and the bits of carving.
  constexpr size_t kBytesBesideBlock = 512;
  const size_t room = limit_.free_bytes ? std::max(limit_.free_bytes(0), kSlabBytes) : SIZE_MAX;
  blocks = std::min(blocks, room / (blockBytes(false) + kBytesBesideBlock));
  reserved_slabs_ = divideRoundingUp(blocks * blockBytes(false), kSlabBytes) + arenas_.size();
  return blocks;
}

void BlockStore::makeRoom() {
  BlocksByBatch counts;
  for (const Shard& shard : shards_) {
    for (const StoredBlock& block : shard.blocks)
      counts[block.batch] += block.voxels != nullptr ? 1 : 0;
  }
  const uint64_t first_kept = firstBatchToKeep(counts, SIZE_MAX);
  limit_.spill(*streamBefore(first_kept, limit_.anchor));
  forgetBefore(first_kept);
  compact();
  full_ = false;
}

void BlockStore::forgetBefore(uint64_t batch) {
  parallelFor(kShards, [&](size_t number) {
    Shard& shard = shards_[number];
    const std::vector<StoredBlock> blocks = std::exchange(shard, Shard()).blocks;
    for (StoredBlock block : blocks) {
      if (block.batch < batch) block = {block.key, nullptr, nullptr, block.frames};
      if (block.voxels == nullptr && block.frames == 0) continue;
      const uint32_t place = shard.insert(block.key);
      shard.blocks[place] = block;
    }
  });
}

void BlockStore::compact() {
  struct Piece {
    const void* address;
    StoredBlock* block;
    bool is_color;
  };
  std::vector<Piece> pieces;
  for (Shard& shard : shards_) {
    for (StoredBlock& block : shard.blocks) {
      if (block.voxels != nullptr) pieces.push_back({block.voxels, &block, false});
      if (block.colors != nullptr) pieces.push_back({block.colors, &block, true});
    }
  }
  std::map<const void*, std::shared_ptr<std::byte>> old_slabs;  // By their ends.
  for (Arena& arena : arenas_) {
    for (auto& slab : std::exchange(arena.slabs, {})) old_slabs[slab.get() + kSlabBytes] = slab;
    arena.unused_bytes = 0;
  }
  slab_count_ = 0;
  const auto move = [this]<typename Cell>(Cell*& cells) {
    constexpr size_t kBytes = kBlockVoxels * sizeof(Cell);
    cells = static_cast<Cell*>(std::memcpy(allocate(kBytes), cells, kBytes));
  };
  // In the order of their addresses, so that old slabs go as fast as new ones come.
  std::ranges::sort(pieces, {}, &Piece::address);
  for (const auto& [address, block, is_color] : pieces) {
    old_slabs.erase(old_slabs.begin(), old_slabs.upper_bound(address));
    is_color ? move(block->colors) : move(block->voxels);
  }
}

}  // namespace tsdf
