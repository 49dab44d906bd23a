#pragma once

#include <vector>

#include "cuda/runtime.cuh"

namespace tsdf::cuda {

/// The arrays of one batch, which live as long as this object. Each call of the driver costs
/// microseconds, so small arrays share an allocation, and one kernel clears all that must be zero.
class Scratch {
 public:
  struct Range {
    uint4* words;
    size_t count;
  };

  explicit Scratch(const Stream& stream) : stream_(stream) {}

  /// Null for a size of 0.
  template <typename T>
  T* array(size_t size) {
    return reinterpret_cast<T*>(take(size * sizeof(T)).words);
  }

  /// The array is zero once clearZeros() has been called.
  template <typename T>
  T* zeros(size_t size) {
    return reinterpret_cast<T*>(to_clear_.emplace_back(take(size * sizeof(T))).words);
  }

  void clearZeros();

 private:
  Range take(size_t bytes);

  const Stream& stream_;
  std::vector<DeviceArray<uint4>> allocations_;
  Range unused_{};
  std::vector<Range> to_clear_;
};

}  // namespace tsdf::cuda
