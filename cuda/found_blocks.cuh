#pragma once

#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// The blocks that a thread block has found, in shared memory. Neighbouring threads find the same
/// ones, and marking one takes several trips to the table, so each is marked once, and all at once.
class FoundBlocks {
 public:
  /// All threads call this first, and markAll() last.
  __device__ void clear() {
    for (unsigned i = threadIdx.x; i < kSlots; i += blockDim.x) recent_[i] = kNoKey;
    if (threadIdx.x == 0) count_ = 0;
    __syncthreads();
  }

  /// Returns false if the table is too full. All calls must name the same `frames`.
  __device__ bool add(Int3 block, uint64_t frames, const BlockTable& table) {
    const PackedKey key = packKey(block);
    if (atomicExch(atomicWord(recent_ + indexInBlock(block)), key) == key) return true;
    const unsigned place = atomicAdd(&count_, 1);
    if (place >= kSlots) return markNow(key, frames, table);
    list_[place] = key;
    table.prefetch(key);
    return true;
  }

  __device__ void markAll(uint64_t frames, const BlockTable& table) {
    __syncthreads();
    const unsigned count = lesser(count_, unsigned{kSlots});
    for (unsigned i = threadIdx.x; i - threadIdx.x % kWarpThreads < count; i += blockDim.x) {
      Slot* const slot = i < count ? table.insert(list_[i]) : nullptr;
      // A warp that is kept together waits for each step once, and counts with one atomic.
      __syncwarp();
      const bool is_first = slot != nullptr && table.isFirstToMark(*slot, frames);
      __syncwarp();
      if (is_first) table.list(*slot);
    }
  }

 private:
  static constexpr unsigned kSlots = kBlockVoxels;

  /// This is seldom needed, and would swell each caller.
  __device__ __noinline__ static bool markNow(PackedKey key, uint64_t frames,
                                              const BlockTable& table) {
    return table.mark(key, frames);
  }

  PackedKey recent_[kSlots];
  PackedKey list_[kSlots];
  unsigned count_;
};

}  // namespace tsdf::cuda
