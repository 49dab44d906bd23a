#pragma once

#include "cuda/runtime.cuh"
#include "rules/scans/scan_rule.h"

namespace tsdf::cuda {

/// An open-addressing table. It must have more slots than can be needed.
struct CellTable {
  struct Entry {
    uint32_t slot;
    bool is_new;
  };

  CellKey* keys;
  uint32_t slots;

  [[nodiscard]] __device__ Entry insert(CellKey key) const {
    for (uint32_t at = homeOf(key);; at = after(at)) {
      const CellKey held = atomicCAS(atomicWord(keys + at), kNoKey, key);
      if (held == kNoKey || held == key) return {at, held == kNoKey};
    }
  }

  /// The key's slot, or a free one if it is not there.
  [[nodiscard]] __device__ uint32_t find(CellKey key) const {
    uint32_t at = homeOf(key);
    while (keys[at] != key && keys[at] != kNoKey) at = after(at);
    return at;
  }

 private:
  [[nodiscard]] __device__ uint32_t homeOf(CellKey key) const {
    return __umulhi(hashOf(key), slots);
  }
  [[nodiscard]] __device__ uint32_t after(uint32_t at) const { return at + 1 < slots ? at + 1 : 0; }
};

/// Adds each thread's sums, such as Sums or Moments, to its total, unless that is null.
/// Neighbouring threads add neighbouring words, which the cache takes in one step. The whole warp
/// must call it.
template <typename Words>
__device__ void addAtomically(Words* total, const Words& more) {
  constexpr unsigned kWords = sizeof(Words) / sizeof(uint64_t);
  __shared__ Words* totals[kLoopThreads];
  __shared__ Words addends[kLoopThreads];
  totals[threadIdx.x] = total;
  addends[threadIdx.x] = more;
  __syncwarp();
  const unsigned first = threadIdx.x / kWarpThreads * kWarpThreads;
  for (unsigned i = threadIdx.x - first; i < kWarpThreads * kWords; i += kWarpThreads) {
    const unsigned thread = first + i / kWords;
    if (totals[thread] != nullptr)
      atomicAdd(atomicWord(totals[thread]->of + i % kWords), addends[thread].of[i % kWords]);
  }
  __syncwarp();
}

}  // namespace tsdf::cuda
