#pragma once

// Owners for what the CUDA runtime hands out. Every call goes through check().

#include <cuda_runtime.h>

#include <functional>
#include <memory>
#include <span>
#include <type_traits>

#include "base/array.h"

namespace tsdf::cuda {

/// Throws ResourceError unless `status` is success. `doing` completes "the GPU failed while".
void check(cudaError_t status, const char* doing);

struct DeviceShare;

constexpr int kWarpThreads = 32;

/// A queue of work on one device, with a pool of that device's memory.
class Stream {
 public:
  Stream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  [[nodiscard]] int device() const { return device_; }
  /// Makes the stream's device current: the caller may be on another thread than last time.
  void activate() const;
  void wait() const;

  /// Waits for a kernel to write to the host, which shows sooner than the kernel's end.
  void waitUntil(const std::function<bool()>& is_written) const;

  /// Allocates memory that becomes ready, and is later freed, in this stream's order.
  [[nodiscard]] std::shared_ptr<void> allocate(size_t bytes) const;
  /// Waits for the stream, and returns the pool's cached memory to the device.
  void trim() const;
  /// The device's free memory, plus the freed memory that the pool has cached.
  [[nodiscard]] size_t freeBytes() const;
  /// The most device memory that the pool has held, plus the most that was mapped beside it.
  [[nodiscard]] size_t peakBytes() const;
  void countMapped(ptrdiff_t bytes) const;
  /// Pinned host memory. Pinning takes a millisecond, so the last buffer is kept for the next call.
  [[nodiscard]] std::shared_ptr<void> borrowPinned(size_t bytes) const;
  void copy(void* to, const void* from, size_t bytes) const;
  /// Copies to host memory that is not pinned, on all threads, and waits for that.
  void download(void* to, const void* from, size_t bytes) const;
  void clear(void* memory, size_t bytes) const;

  /// Does nothing for an empty grid.
  template <typename... Parameters, typename... Arguments>
  void launch(void (*kernel)(Parameters...), dim3 grid, dim3 threads,
              const Arguments&... arguments) const {
    if (grid.x == 0) return;
    kernel<<<grid, threads, 0, get()>>>(arguments...);
    check(cudaGetLastError(), "starting a kernel");
  }

  /// The same for a kernel that calls awaitEarlierKernel() before it touches memory. It starts
  /// while the one before it ends, which saves some microseconds (programmatic dependent launch).
  template <typename... Parameters>
  void launchEarly(void (*kernel)(Parameters...), dim3 grid, dim3 threads,
                   const std::type_identity_t<Parameters>&... arguments) const {
    const void* addresses[] = {static_cast<const void*>(&arguments)...};
    if (grid.x > 0)
      launchEarlyWith(reinterpret_cast<const void*>(kernel), grid, threads, addresses);
  }

  /// Runs all groups at once, so that they may wait for each other. They must fit in fullGrid().
  template <typename... Parameters>
  void launchTogether(void (*kernel)(Parameters...), dim3 grid, dim3 threads,
                      std::type_identity_t<Parameters>... arguments) const {
    void* addresses[] = {static_cast<void*>(&arguments)...};
    check(cudaLaunchCooperativeKernel(kernel, grid, threads, addresses, 0, get()),
          "starting a kernel");
  }
  [[nodiscard]] static bool canLaunchTogether();

  /// Calls `body(i)` on the device for each i below `count`.
  template <typename Body>
  void forEach(size_t count, const Body& body) const;

  /// As many groups of `threads` as the device can run at once, for a kernel that loops.
  template <typename Kernel>
  [[nodiscard]] unsigned fullGrid(Kernel kernel, int threads) const {
    int per_processor = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, kernel, threads, 0),
          "sizing a kernel");
    return per_processor * processors_;
  }

 private:
  void launchEarlyWith(const void* kernel, dim3 grid, dim3 threads, const void** arguments) const;

  int device_ = 0;
  int processors_ = 0;
  bool can_launch_early_ = false;
  std::shared_ptr<DeviceShare> shared_;
  std::shared_ptr<std::remove_pointer_t<cudaStream_t>> stream_;
};

/// Waits until the earlier kernels' results can be read, and lets the next kernel start.
__device__ inline void awaitEarlierKernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

constexpr unsigned kLoopThreads = 128;

inline unsigned groupsForLoop(size_t count) {
  return static_cast<unsigned>(divideRoundingUp(count, kLoopThreads));
}

template <typename Body>
__global__ void forEachKernel(size_t count, const __grid_constant__ Body body) {
  awaitEarlierKernel();
  const size_t i = size_t{blockIdx.x} * kLoopThreads + threadIdx.x;
  if (i < count) body(i);
}

template <typename Body>
void Stream::forEach(size_t count, const Body& body) const {
  launchEarly(forEachKernel<Body>, groupsForLoop(count), kLoopThreads, count, body);
}

class Event {
 public:
  Event();

  void record(const Stream& stream) const;
  void wait() const;
  /// Later work on `stream` starts only after the event.
  void makeWait(const Stream& stream) const;

 private:
  std::shared_ptr<std::remove_pointer_t<cudaEvent_t>> event_;
};

/// Uninitialised device memory. Copies share it.
template <typename T>
class DeviceArray {
 public:
  DeviceArray() = default;
  DeviceArray(size_t size, const Stream& stream)
      : memory_(stream.allocate(size * sizeof(T))), size_(size) {}

  static DeviceArray zeros(size_t size, const Stream& stream) {
    DeviceArray array(size, stream);
    stream.clear(array.data(), size * sizeof(T));
    return array;
  }

  /// The values may change once this returns, unless they are in pinned memory.
  static DeviceArray copyOf(std::span<const T> values, const Stream& stream) {
    DeviceArray array(values.size(), stream);
    stream.copy(array.data(), values.data(), values.size_bytes());
    return array;
  }

  /// Waits for the stream, and returns the first `count` elements.
  template <typename Vector = std::vector<T>>
  [[nodiscard]] Vector toHost(size_t count, const Stream& stream) const {
    Vector values(count);
    stream.download(values.data(), data(), count * sizeof(T));
    return values;
  }

  /// Grows the array to at least `size` elements. The content may be lost.
  void reserve(size_t size, const Stream& stream) {
    if (size <= size_) return;
    *this = {};
    *this = DeviceArray(size, stream);
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  std::shared_ptr<void> memory_;
  size_t size_ = 0;
};

std::shared_ptr<void> allocatePinned(size_t bytes);

/// Pins the caller's memory for as long as the result lives.
std::shared_ptr<void> pinHostMemory(std::span<std::byte> memory);
/// Whether one call of pinHostMemory() covers all these bytes.
bool isPinnedAsOne(const void* bytes, size_t size);

/// Host memory that kernels can read and write too.
template <typename T>
std::shared_ptr<T> makePinned(size_t count) {
  return std::static_pointer_cast<T>(allocatePinned(count * sizeof(T)));
}

/// A buffer of such memory that is used again and again, since pinning is slow.
template <typename T>
class PinnedArray {
 public:
  /// Grows the array to at least `size` elements. The content may be lost.
  T* reserve(size_t size) {
    if (size > size_) {
      memory_ = makePinned<T>(2 * size);
      size_ = 2 * size;
    }
    return memory_.get();
  }

  [[nodiscard]] const std::shared_ptr<T>& memory() const { return memory_; }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  std::shared_ptr<T> memory_;
  size_t size_ = 0;
};

// CUDA's 64-bit atomics take `unsigned long long`, which need not be uint64_t.
__device__ inline unsigned long long* atomicWord(uint64_t* word) {
  return reinterpret_cast<unsigned long long*>(word);
}

}  // namespace tsdf::cuda
