// The part of BlockStore that evicts blocks to keep within its limit, and erases them.

#include <cstring>
#include <map>
#include <utility>

#include "base/array.h"
#include "base/parallel.h"
#include "rules/backend/eviction.h"
#include "volume/cpu/block_store.h"

namespace tsdf {

size_t BlockStore::reserve(size_t blocks) {
  clear();
  // A block also has an entry, a place in a stream, and a bit for each voxel while it is carved.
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
}

void BlockStore::erase(std::span<const PackedKey> keys) {
  for (FreeList& list : free_lists_) list.pieces.resize(std::max<ptrdiff_t>(list.count, 0));
  const auto release = [this]<typename Cell>(Cell*& cells) {
    if (cells == nullptr) return;
    std::fill_n(cells, kBlockVoxels, Cell{});
    freeListOf<Cell>().pieces.push_back(std::exchange(cells, nullptr));
  };
  for (const PackedKey key : keys) {
    Shard& shard = shards_[shardOf(key)];
    const uint32_t number = shard.find(key);
    if (number == KeyIndex::kAbsent) continue;
    release(shard.blocks[number].voxels);
    release(shard.blocks[number].colors);
  }
  for (FreeList& list : free_lists_) list.count = std::ssize(list.pieces);

  // Both clean-ups wait until half is waste, so their cost for each erased block is constant.
  const auto count_entries = [this] {
    size_t entries = 0;
    for (const Shard& shard : shards_) entries += shard.blocks.size();
    return entries;
  };
  if (count_entries() > most_entries_) {
    forgetBefore(0);
    most_entries_ = 2 * count_entries() + 4096;
  }
  const size_t free_bytes = kBlockVoxels * (freeListOf<Voxel>().count * sizeof(Voxel) +
                                            freeListOf<ColorVoxel>().count * sizeof(ColorVoxel));
  if (free_bytes > bytes() / 2 + kSlabBytes) compact();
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
  for (FreeList& list : free_lists_) list.count = 0;
  slab_count_ = 0;
  const auto move = [this]<typename Cell>(Cell*& cells) {
    constexpr size_t kBytes = kBlockVoxels * sizeof(Cell);
    cells = static_cast<Cell*>(std::memcpy(allocate(kBytes), cells, kBytes));
  };
  // Moving in the order of addresses frees old slabs as fast as new ones are taken.
  std::ranges::sort(pieces, {}, &Piece::address);
  for (const auto& [address, block, is_color] : pieces) {
    old_slabs.erase(old_slabs.begin(), old_slabs.upper_bound(address));
    is_color ? move(block->colors) : move(block->voxels);
  }
  // Moving takes new slabs for a moment, which must not count as growth.
  full_ = false;
}

}  // namespace tsdf
