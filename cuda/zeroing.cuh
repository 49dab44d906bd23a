#pragma once

#include "cuda/runtime.cuh"

namespace tsdf::cuda {

/// Allocates arrays, and clears them all with one kernel, since each launch costs microseconds.
class Zeroing {
 public:
  struct Ranges {
    static constexpr int kMost = 16;

    uint4* words[kMost];
    size_t counts[kMost];
  };

  explicit Zeroing(const Stream& stream) : stream_(stream) {}

  /// The array is zero once run() has been called.
  template <typename T>
  DeviceArray<T> zeros(size_t size) {
    DeviceArray<T> array(size, stream_);
    add(array.data(), size * sizeof(T));
    return array;
  }

  void run();

 private:
  void add(void* memory, size_t bytes);

  const Stream& stream_;
  Ranges ranges_{};
  int count_ = 0;
};

}  // namespace tsdf::cuda
