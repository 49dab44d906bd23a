#pragma once

#include "cuda/growing_memory.cuh"
#include "rules/backend/backend.h"
#include "rules/block.h"

namespace tsdf::cuda {

/// The entry of a block that a search has found. The block gets memory only when it takes a sample.
struct alignas(32) Slot {
  PackedKey key;
  uint64_t frames;        ///< A bit for each frame of the batch that may touch the block.
  uint32_t block_plus_1;  ///< Its place in the pool; 0 for none.
};

struct Counters {
  uint32_t used_slots;
  uint32_t blocks;
  // The counters below are reset after each batch.
  uint32_t marked;
  uint32_t wanted_blocks;  ///< Marked slots that have no memory yet.
  uint32_t claimed;        ///< Marked slots that a group of threads has taken on.
  uint32_t table_full;
};

/// The last kernel of a batch writes this to the host. Each counter has the report's number in the
/// upper half of its word, so that no fence is needed to tell when all have come.
struct BatchReport {
  static constexpr int kWords = sizeof(Counters) / sizeof(uint32_t);

  volatile uint64_t words[kWords];
};

/// The volume as kernels see it: an open-addressing hash table and a pool of blocks.
///
/// A batch first marks the blocks that it may touch. If they do not all fit in the pool, its other
/// kernels do nothing; the host then grows or spills the pool and runs the batch again. So nothing
/// waits for the host in between, and a batch is never half applied.
struct BlockTable {
  Slot* slots;
  uint32_t slot_mask;
  bool removes;  ///< Whether the batch takes frames out. It then marks only stored blocks.
  uint32_t* marked_slots;
  Counters* counters;

  PackedKey* block_keys;
  Voxel* voxels;
  ColorVoxel* colors;       ///< Null until a frame has colour.
  uint32_t free_blocks;     ///< The pool's unused blocks when the batch began.
  uint32_t batch;           ///< The batch's number, from 1.
  uint32_t* block_batches;  ///< The last batch that changed each block.

  static constexpr int kMaxProbes = 256;

  /// Starts to bring the key's first slot into the cache, from which voxels may have pushed it.
  __device__ void prefetch(PackedKey key) const {
    asm volatile("prefetch.global.L1 [%0];" : : "l"(slots + (hashOf(key) & slot_mask)));
  }

  /// The key's slot, which is made if it is new. Null if the table is too full.
  __device__ Slot* insert(PackedKey key) const {
    uint32_t at = hashOf(key) & slot_mask;
#pragma unroll 1
    for (int probe = 0; probe < kMaxProbes; ++probe, at = (at + 1) & slot_mask) {
      // A stale value from the cache only costs an atomic.
      PackedKey held = slots[at].key;
      if (held == kNoKey) held = atomicCAS(atomicWord(&slots[at].key), kNoKey, key);
      if (held == kNoKey) atomicAdd(&counters->used_slots, 1);
      if (held == kNoKey || held == key) return &slots[at];
    }
    atomicExch(&counters->table_full, 1);
    return nullptr;
  }

  /// The block's place in the pool, or -1.
  [[nodiscard]] __device__ int64_t find(PackedKey key) const {
    uint32_t at = hashOf(key) & slot_mask;
#pragma unroll 1
    for (int probe = 0; probe < kMaxProbes && slots[at].key != kNoKey; ++probe) {
      if (slots[at].key == key) return int64_t{slots[at].block_plus_1} - 1;
      at = (at + 1) & slot_mask;
    }
    return -1;
  }

  /// These give a block's layer, or null.
  [[nodiscard]] __device__ const Voxel* voxelsOf(PackedKey key) const {
    const int64_t block = find(key);
    return block >= 0 ? voxels + block * kBlockVoxels : nullptr;
  }
  [[nodiscard]] __device__ const ColorVoxel* colorsOf(PackedKey key) const {
    const int64_t block = colors != nullptr ? find(key) : -1;
    return block >= 0 ? colors + block * kBlockVoxels : nullptr;
  }

  [[nodiscard]] __device__ bool isEmpty(size_t block) const {
    for (int i = 0; i < kBlockVoxels; ++i) {
      if (voxels[block * kBlockVoxels + i] != 0) return false;
    }
    return true;
  }

  /// Notes that those frames may touch the block. Returns false if the table is too full.
  __device__ bool mark(PackedKey key, uint64_t frames) const {
    Slot* slot = insert(key);
    if (slot == nullptr) return false;
    if (isFirstToMark(*slot, frames)) list(*slot);
    return true;
  }

  /// Sets the slot's bits for those frames. The one caller that gets true must list() the slot.
  __device__ bool isFirstToMark(Slot& slot, uint64_t frames) const {
    if (removes && slot.block_plus_1 == 0) return false;
    // Most calls find the bit set, and a load is far cheaper than an atomic.
    return (slot.frames & frames) != frames && atomicOr(atomicWord(&slot.frames), frames) == 0;
  }
  /// Hands a marked slot to the later kernels, and counts it if it needs memory.
  __device__ void list(const Slot& slot) const {
    if (slot.block_plus_1 == 0) atomicAdd(&counters->wanted_blocks, 1);
    marked_slots[atomicAdd(&counters->marked, 1)] = static_cast<uint32_t>(&slot - slots);
  }

  [[nodiscard]] __host__ __device__ bool fits(const Counters& batch) const {
    // With `&&`, a kernel would wait for one load and then for the other.
    return (batch.table_full == 0) & (batch.wanted_blocks <= free_blocks);
  }

  /// Gives a marked slot zeroed memory if it has none. One thread calls it for a slot.
  __device__ uint32_t blockOf(Slot& slot) const {
    uint32_t block = slot.block_plus_1 - 1;
    if (slot.block_plus_1 == 0) {
      block = atomicAdd(&counters->blocks, 1);
      block_keys[block] = slot.key;
      slot.block_plus_1 = block + 1;
    }
    block_batches[block] = batch;
    return block;
  }
};

/// Owns a BlockTable's memory. It grows that up to its limit, and then spills.
class DeviceBlocks {
 public:
  DeviceBlocks(size_t initial_blocks, const Stream& stream);

  [[nodiscard]] BlockTable table(Pass pass = Pass::kAdd) const;
  /// The number of blocks, as of the last finishBatch().
  [[nodiscard]] uint32_t size() const { return size_; }

  /// These implement Backend's methods of the same names.
  void limit(BackendLimit limit);
  size_t reserve(size_t blocks);
  [[nodiscard]] uint32_t nextBatch() const { return batch_; }
  [[nodiscard]] std::vector<PackedKey> changedSince(uint64_t batch);
  [[nodiscard]] std::vector<PackedKey> forget(const ForgetRule& rule, uint64_t first_batch);
  void erase(std::span<const PackedKey> keys);

  /// Lowers the limit to what the GPU can still give, since other users of it come and go.
  void measureLimit();
  [[nodiscard]] size_t limitBytes() const { return limit_bytes_; }
  /// The GPU memory that the limit leaves for other work, such as meshing.
  [[nodiscard]] size_t spareBytes() const;

  void addColorLayer();
  /// Drops all blocks, and any batch that is not settled. The memory stays.
  void clear() { keepFirst(0, capacity()); }
  /// Queues the copy of the counters that finishBatch() reads. Call it after a batch's kernels.
  void closeBatch();
  /// Waits for the batch. False if it did not fit: the pool was grown or spilled, and it must
  /// rerun. If it is too large for the limit, `frames` is halved instead.
  [[nodiscard]] bool finishBatch(size_t* frames = nullptr);

 private:
  /// Runs `launch(list)`, whose kernel lists some blocks' keys, and waits for those.
  template <typename Launch>
  std::vector<PackedKey> listKeys(const Launch& launch);
  static size_t slotsFor(size_t blocks);
  [[nodiscard]] size_t capacity() const { return block_keys_.size(); }
  [[nodiscard]] size_t mostBlocks(bool colored) const;
  void makeRoom(const Counters& batch, size_t* frames);
  void spillAllBut(size_t most_kept);
  /// Moves the blocks of that batch and later ones to the front of the pool, and counts them.
  uint32_t moveToFront(const std::vector<uint32_t>& batches, uint64_t first_batch);
  /// Drops the blocks after the first `blocks`, and zeroes the pool from there up to `end`.
  void keepFirst(uint32_t blocks, size_t end);
  /// Frees the pool, which must be empty, and allocates one of that size.
  void replacePool(size_t blocks, bool colored);
  void growPool(size_t blocks, bool colored);
  void rebuildTable(size_t slots);

  const Stream& stream_;
  DeviceArray<Slot> slots_;
  DeviceArray<uint32_t> marked_slots_;
  DeviceArray<Counters> counters_;
  std::shared_ptr<BatchReport> last_batch_;
  uint32_t reports_ = 0;
  DeviceArray<PackedKey> block_keys_;
  DeviceArray<uint32_t> block_batches_;
  GrowingMemory voxels_{stream_};
  GrowingMemory colors_{stream_};
  PinnedArray<PackedKey> listed_keys_;
  DeviceArray<uint32_t> list_counts_;
  uint32_t size_ = 0;
  uint32_t batch_ = 1;
  BackendLimit limit_;
  size_t limit_bytes_ = SIZE_MAX;
};

}  // namespace tsdf::cuda
