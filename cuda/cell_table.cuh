#pragma once

#include "cuda/runtime.cuh"
#include "rules/scans/scan_rule.h"

namespace tsdf::cuda {

/// Up to so many points leave most of the GPU idle, so that a step takes as long as its slowest
/// thread.
constexpr size_t kFewPoints = 1 << 17;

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

  static constexpr uint32_t kAbsent = ~0U;

  /// Finds the slots of several keys, or kAbsent. Their probes are waited for together.
  template <int kCount>
  __device__ void findAll(const CellKey (&wanted)[kCount], uint32_t (&found)[kCount]) const {
    for (int i = 0; i < kCount; ++i) found[i] = homeOf(wanted[i]);
    for (unsigned left = (1U << kCount) - 1; left != 0;) {
      CellKey held[kCount];
      for (int i = 0; i < kCount; ++i) held[i] = (left >> i & 1) != 0 ? keys[found[i]] : wanted[i];
      for (int i = 0; i < kCount; ++i) {
        if (held[i] == wanted[i] || held[i] == kNoKey) left &= ~(1U << i);
        if (held[i] != wanted[i]) found[i] = held[i] == kNoKey ? kAbsent : after(found[i]);
      }
    }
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
