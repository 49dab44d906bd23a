#pragma once

#include "cuda/runtime.cuh"

namespace tsdf::cuda {

/// Some neighbouring threads of a warp, which share one item of work. All of them must make the
/// same calls.
template <int kSize>
struct Team {
  static_assert(kWarpThreads % kSize == 0);
  static constexpr int kLanes = kSize;

  int lane = static_cast<int>(threadIdx.x % kLanes);

  template <typename T>
  [[nodiscard]] __device__ T valueOf(int other_lane, T value) const {
    return __shfl_sync(threads(), value, other_lane, kLanes);
  }
  /// A bit for each lane that says yes.
  [[nodiscard]] __device__ unsigned ballot(bool yes) const {
    return (__ballot_sync(threads(), yes) & threads()) >> firstInWarp();
  }
  [[nodiscard]] __device__ float least(float value) const {
    for (int apart = 1; apart < kLanes; apart *= 2)
      value = fminf(value, __shfl_xor_sync(threads(), value, apart));
    return value;
  }
  [[nodiscard]] __device__ float most(float value) const { return -least(-value); }
  /// The sum of this lane's value and those of the lanes before it.
  [[nodiscard]] __device__ int runningSum(int value) const {
    for (int apart = 1; apart < kLanes; apart *= 2) {
      const int before = __shfl_up_sync(threads(), value, apart, kLanes);
      if (lane >= apart) value += before;
    }
    return value;
  }

 private:
  __device__ static unsigned firstInWarp() { return threadIdx.x & (kWarpThreads - kLanes); }
  __device__ static unsigned threads() { return ~0U >> (kWarpThreads - kLanes) << firstInWarp(); }
};

using Warp = Team<kWarpThreads>;

}  // namespace tsdf::cuda
