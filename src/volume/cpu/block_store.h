#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>

#include "rules/backend/backend.h"
#include "volume/blocks/key_index.h"

namespace tsdf {

/// The entry of a block that a search has found. The block gets memory only when it takes a sample.
struct StoredBlock {
  PackedKey key = kNoKey;
  Voxel* voxels = nullptr;
  ColorVoxel* colors = nullptr;
  /// The frames of the current batch that may touch it.
  uint64_t frames = 0;
  /// The last batch that changed it.
  uint64_t batch = 0;
};

/// The CPU's blocks. They are split into shards, so that threads that each work on a shard of
/// their own can add blocks with no lock.
class BlockStore {
 public:
  static constexpr size_t kShards = 64;
  /// A shard owns cubes of 2^kCubeBits blocks to a side.
  static constexpr int kCubeBits = 3;
  /// Blocks get their memory from slabs of this size.
  static constexpr size_t kSlabBytes = size_t{2} << 20;

  class alignas(64) Shard {
   public:
    /// The block's place in `blocks`, where it is added if it is new.
    uint32_t insert(PackedKey key) {
      const uint32_t number = index_.insert(key);
      if (number == blocks.size()) blocks.push_back({key});
      return number;
    }
    [[nodiscard]] uint32_t find(PackedKey key) const { return index_.find(key); }

    std::vector<StoredBlock> blocks;

   private:
    friend class BlockStore;
    KeyIndex index_;
  };

  explicit BlockStore(size_t expected_blocks);

  /// Neighbouring blocks mostly share a shard: they read the same pixels and the same points.
  static size_t shardOf(PackedKey key) {
    constexpr PackedKey kInCube = ((1 << kCubeBits) - 1) * (1 | 1 << 21 | PackedKey{1} << 42);
    return hashOf(key | kInCube) >> 26;
  }
  Shard& shard(size_t number) { return shards_[number]; }

  /// These give the block zeroed memory if it has none. Any thread may call them.
  Voxel* voxelsOf(StoredBlock& block);
  ColorVoxel* colorsOf(StoredBlock& block);

  /// Returns null for a block that has no memory.
  [[nodiscard]] const StoredBlock* find(PackedKey key) const;
  /// These give a block's layer, or null.
  [[nodiscard]] const Voxel* voxelsOf(PackedKey key) const {
    const StoredBlock* block = find(key);
    return block != nullptr ? block->voxels : nullptr;
  }
  [[nodiscard]] const ColorVoxel* colorsOf(PackedKey key) const {
    const StoredBlock* block = find(key);
    return block != nullptr ? block->colors : nullptr;
  }

  /// Calls `change(i, block)` on all threads for distinct keys, and makes room as needed.
  void changeEach(std::span<const PackedKey> keys,
                  const std::function<void(size_t, StoredBlock&)>& change);

  /// Adds the blocks' sums to those stored. The keys must be distinct.
  void add(std::span<const BlockView> blocks, BlockKey anchor);
  void erase(std::span<const PackedKey> keys);
  void clear();
  [[nodiscard]] bool isEmpty() const;
  [[nodiscard]] size_t bytes() const { return slab_count_ * kSlabBytes; }

  void limit(BackendLimit limit) { limit_ = std::move(limit); }
  /// As Backend::reserve().
  size_t reserve(size_t blocks);
  void beginBatch() { ++batch_; }
  [[nodiscard]] uint64_t batch() const { return batch_; }
  [[nodiscard]] std::vector<PackedKey> changedSince(uint64_t batch) const;
  /// As Backend::forget().
  [[nodiscard]] std::vector<PackedKey> forget(const ForgetRule& rule, uint64_t first_batch);
  /// Once the store is full, writers finish the block that they are at, and then one thread calls
  /// makeRoom().
  [[nodiscard]] bool isFull() const { return full_.load(std::memory_order_relaxed); }
  /// Spills all but the blocks that were touched last. Those with `frames` stay in their shards.
  /// This invalidates every pointer to a block, and every place in a shard.
  void makeRoom();

  [[nodiscard]] std::unique_ptr<BlockStream> stream(BlockKey anchor) const {
    return streamBefore(batch_ + 1, anchor);
  }

 private:
  /// Threads take memory from different slabs, so that they do not wait for the same page fault.
  struct alignas(64) Arena {
    std::mutex mutex;
    std::vector<std::shared_ptr<std::byte>> slabs;
    size_t unused_bytes = 0;
  };

  /// The zeroed memory of erased blocks. Only erase() adds to it, and any thread may take from it.
  struct FreeList {
    std::vector<void*> pieces;
    std::atomic<ptrdiff_t> count = 0;
  };

  template <typename Cell>
  FreeList& freeListOf() {
    return free_lists_[std::is_same_v<Cell, Voxel> ? 0 : 1];
  }
  template <typename Cell>
  Cell* allocateCells();
  void* allocate(size_t bytes);
  /// Streams the blocks with weight that were last touched before that batch.
  [[nodiscard]] std::unique_ptr<BlockStream> streamBefore(uint64_t batch, BlockKey anchor) const;
  void forgetBefore(uint64_t batch);
  /// Moves the blocks into as few slabs as will hold them.
  void compact();

  std::array<Shard, kShards> shards_;
  std::array<Arena, 32> arenas_;
  std::array<FreeList, 2> free_lists_;
  /// Above this many entries in the shards, erase() drops those that have no memory.
  size_t most_entries_ = 0;
  std::atomic<size_t> slab_count_ = 0;
  uint64_t batch_ = 0;
  BackendLimit limit_;
  /// The store is never full with this many slabs or fewer.
  size_t reserved_slabs_ = 0;
  std::atomic<bool> full_ = false;
};

/// What one task found for each shard.
template <typename Item>
using ByShard = std::array<std::vector<Item>, BlockStore::kShards>;

}  // namespace tsdf
