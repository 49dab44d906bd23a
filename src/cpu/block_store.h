#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>

#include "backend/backend.h"
#include "cpu/key_index.h"

namespace tsdf {

/// A block that was looked for at some time. It gets memory only when it takes a sample.
struct StoredBlock {
  PackedKey key = kNoKey;
  Voxel* voxels = nullptr;
  ColorVoxel* colors = nullptr;
  /// The frames of the current batch that may touch it.
  uint64_t frames = 0;
  /// The last that added to it.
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

  /// Null if the block has no memory.
  [[nodiscard]] const Voxel* find(PackedKey key) const;

  /// Needs distinct keys.
  void add(std::span<const BlockView> blocks, BlockKey anchor);
  void clear();
  [[nodiscard]] size_t bytes() const { return slab_count_ * kSlabBytes; }

  void limit(BackendLimit limit) { limit_ = std::move(limit); }
  /// As Backend::reserve().
  size_t reserve(size_t blocks);
  void beginBatch() { ++batch_; }
  /// Once it is, writers finish the block that they are at, and then one thread calls makeRoom().
  [[nodiscard]] bool isFull() const { return full_.load(std::memory_order_relaxed); }
  /// Spills all but the blocks that were touched last. Those with `frames` stay in their shards. No
  /// pointer or place in a shard stays good.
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

  void* allocate(size_t bytes);
  /// Of the blocks with weight that were last touched before that batch.
  [[nodiscard]] std::unique_ptr<BlockStream> streamBefore(uint64_t batch, BlockKey anchor) const;
  void forgetBefore(uint64_t batch);
  void compact();

  std::array<Shard, kShards> shards_;
  std::array<Arena, 32> arenas_;
  std::atomic<size_t> slab_count_ = 0;
  uint64_t batch_ = 0;
  BackendLimit limit_;
  /// Up to this many slabs, it is never full.
  size_t reserved_slabs_ = 0;
  std::atomic<bool> full_ = false;
};

/// What one task found for each shard.
template <typename Item>
using ByShard = std::array<std::vector<Item>, BlockStore::kShards>;

}  // namespace tsdf
