#pragma once

#include "cuda/runtime.cuh"
#include "rules/vec3.h"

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
  /// These two take no negative values, so the bits sort as the values do.
  [[nodiscard]] __device__ float least(float value) const {
    return __uint_as_float(leastBits(__float_as_uint(value)));
  }
  [[nodiscard]] __device__ float most(float value) const {
    return __uint_as_float(~leastBits(~__float_as_uint(value)));
  }
  /// The sum of this lane's value and those of the lanes before it.
  [[nodiscard]] __device__ int runningSum(int value) const {
    for (int apart = 1; apart < kLanes; apart *= 2) {
      const int before = __shfl_up_sync(threads(), value, apart, kLanes);
      if (lane >= apart) value += before;
    }
    return value;
  }

  /// Calls `visit(cell)` for this lane's share of a box, as long as that returns true.
  template <typename Visit>
  __device__ void overBox(Int3 first, Int3 last, const Visit& visit) const {
    const Int3 size = last - first + Int3{1, 1, 1};
    if (size.x <= 0 || size.y <= 0) return;
    // A step is added digit by digit, as in a written sum, which needs no division in the loop.
    const Int3 step = digitsOf(kLanes, size);
    for (Int3 at = first + digitsOf(lane, size); at.z <= last.z && visit(at);) {
      at = at + step;
      if (at.x > last.x) at = at + Int3{-size.x, 1, 0};
      if (at.y > last.y) at = at + Int3{0, -size.y, 1};
    }
  }

 private:
  /// The place of a box's cell with that number, which must be small.
  __device__ static Int3 digitsOf(int number, Int3 size) {
    const auto quotient = [](int a, int b) {
      return static_cast<int>(__fdividef(static_cast<float>(a) + 0.5F, static_cast<float>(b)));
    };
    const int rows = quotient(number, size.x);
    const int slices = quotient(rows, size.y);
    return {number - rows * size.x, rows - slices * size.y, slices};
  }

  __device__ static unsigned leastBits(unsigned bits) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(threads(), bits);
#else
    for (int apart = 1; apart < kLanes; apart *= 2)
      bits = min(bits, __shfl_xor_sync(threads(), bits, apart));
    return bits;
#endif
  }

  __device__ static unsigned firstInWarp() { return threadIdx.x & (kWarpThreads - kLanes); }
  __device__ static unsigned threads() { return ~0U >> (kWarpThreads - kLanes) << firstInWarp(); }
};

using Warp = Team<kWarpThreads>;

}  // namespace tsdf::cuda
