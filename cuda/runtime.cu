#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "base/parallel.h"
#include "base/stopwatch.h"
#include "cuda/growing_memory.cuh"
#include "cuda/runtime.cuh"
#include "rules/backend/cuda.h"
#include "tsdf/errors.h"

namespace tsdf::cuda {

/// What all streams of a device share. Its memory is given back when the last of them goes.
struct DeviceShare {
  std::shared_ptr<std::remove_pointer_t<cudaMemPool_t>> pool;
  /// It guards the members below.
  std::mutex mutex;
  size_t mapped_bytes = 0;
  size_t peak_mapped_bytes = 0;
  /// The largest pinned buffer that a borrower has returned.
  std::shared_ptr<void> spare_pinned;
  size_t spare_pinned_bytes = 0;
};

namespace {

std::shared_ptr<DeviceShare> shareOf(int device) {
  static std::mutex mutex;
  static std::map<int, std::weak_ptr<DeviceShare>> shares;
  const std::scoped_lock lock(mutex);
  if (auto share = shares[device].lock()) return share;

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
  const auto share = std::make_shared<DeviceShare>();
  share->pool.reset(pool, cudaMemPoolDestroy);
  uint64_t keep_bytes = ~uint64_t{0};
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_bytes),
        "making a memory pool");
  shares[device] = share;
  return share;
}

size_t poolBytes(cudaMemPool_t pool, cudaMemPoolAttr which) {
  uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool, which, &bytes), "measuring its memory");
  return bytes;
}

/// The runtime cannot say where a pinned range ends, and refuses a copy that leaves it.
struct PinnedRanges {
  std::mutex mutex;
  std::map<const std::byte*, const std::byte*> start_by_end;
};

PinnedRanges& pinnedRanges() {
  static PinnedRanges ranges;
  return ranges;
}

__global__ void doNothing() {}

bool deviceHas(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device), "starting");
  check(cudaDeviceGetAttribute(&value, attribute, device), "starting");
  return value != 0;
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  // Clear the error, or the next launch would report it again.
  cudaGetLastError();
  const Message cure =
      status == cudaErrorMemoryAllocation
          ? Message("Set {gpu-memory} to less than is free, or use larger voxels or {backend cpu}.")
          : Message("Use {backend cpu}, which gives the same result.");
  throw ResourceError(Message(
      concat("the GPU failed while ", doing, ": ", cudaGetErrorString(status), ". "), cure));
}

std::string whyUnusable() {
  int devices = 0;
  cudaError_t status = cudaGetDeviceCount(&devices);
  cudaFuncAttributes attributes{};
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, doNothing);
  if (status == cudaSuccess) {
    return deviceHas(cudaDevAttrMemoryPoolsSupported) && canMapMemory()
               ? ""
               : "the GPU or its driver has no memory pools or cannot map memory, as with some "
                 "virtual GPUs. Update the "
                 "driver";
  }
  cudaGetLastError();

  if (status == cudaErrorInsufficientDriver) {
    return concat("there is no NVIDIA driver for CUDA ", CUDART_VERSION / 1000,
                  " or later. Install or update the driver");
  }
  int device = 0;
  cudaDeviceProp gpu{};
  const bool lacks_code = status == cudaErrorNoKernelImageForDevice ||
                          status == cudaErrorInvalidDeviceFunction ||
                          status == cudaErrorUnsupportedPtxVersion;
  if (lacks_code && cudaGetDevice(&device) == cudaSuccess &&
      cudaGetDeviceProperties(&gpu, device) == cudaSuccess) {
    return concat("this build has no code for the ", std::string_view(gpu.name),
                  ". Configure it with -DCMAKE_CUDA_ARCHITECTURES=", gpu.major, gpu.minor);
  }
  return concat(cudaGetErrorString(status), ". Check nvidia-smi and CUDA_VISIBLE_DEVICES");
}

size_t chooseDevice(size_t process, size_t processes) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
    cudaGetLastError();
    return processes;
  }
  const auto devices = static_cast<size_t>(count);
  check(cudaSetDevice(static_cast<int>(process % devices)), "choosing the device");
  return divideRoundingUp(processes - process % devices, devices);
}

size_t freeMemoryBytes() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring its memory");
  return free;
}

bool isIntegrated() { return deviceHas(cudaDevAttrIntegrated); }

Stream::Stream() {
  check(cudaGetDevice(&device_), "starting");
  check(cudaDeviceGetAttribute(&processors_, cudaDevAttrMultiProcessorCount, device_), "starting");
  // Code for an older GPU has no awaitEarlierKernel(), even when it runs on a newer one.
  cudaFuncAttributes code{};
  check(cudaFuncGetAttributes(&code, doNothing), "starting");
  can_launch_early_ = code.ptxVersion >= 90;
  shared_ = shareOf(device_);
  cudaStream_t handle = nullptr;
  check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), "starting");
  stream_.reset(handle, [shared = shared_](cudaStream_t stream) {
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
  });
}

void Stream::launchEarlyWith(const void* kernel, dim3 grid, dim3 threads,
                             const void** arguments) const {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid, threads, 0, get(), &early, can_launch_early_ ? 1U : 0U};
  check(cudaLaunchKernelExC(&config, kernel, const_cast<void**>(arguments)), "starting a kernel");
}

bool Stream::canLaunchTogether() { return deviceHas(cudaDevAttrCooperativeLaunch); }

void Stream::activate() const { check(cudaSetDevice(device_), "choosing the device"); }

void Stream::wait() const { check(cudaStreamSynchronize(get()), "running kernels"); }

void Stream::waitUntil(const std::function<bool()>& is_written) const {
  // A kernel that failed never writes, and for a long one the driver's wait costs nothing more.
  constexpr double kLongestSpinS = 2e-4;
  for (const Stopwatch watch{}; !is_written();) {
    if (watch.seconds() > kLongestSpinS) return wait();
  }
  std::atomic_thread_fence(std::memory_order_acquire);
}

std::shared_ptr<void> Stream::allocate(size_t bytes) const {
  if (bytes == 0) return nullptr;
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, bytes, shared_->pool.get(), get()), "taking memory");
  return {memory, [stream = stream_](void* freed) { cudaFreeAsync(freed, stream.get()); }};
}

size_t Stream::freeBytes() const {
  return freeMemoryBytes() + poolBytes(shared_->pool.get(), cudaMemPoolAttrReservedMemCurrent) -
         poolBytes(shared_->pool.get(), cudaMemPoolAttrUsedMemCurrent);
}

size_t Stream::peakBytes() const {
  const std::scoped_lock lock(shared_->mutex);
  return poolBytes(shared_->pool.get(), cudaMemPoolAttrReservedMemHigh) +
         shared_->peak_mapped_bytes;
}

void Stream::countMapped(ptrdiff_t bytes) const {
  const std::scoped_lock lock(shared_->mutex);
  shared_->mapped_bytes += bytes;
  shared_->peak_mapped_bytes = std::max(shared_->peak_mapped_bytes, shared_->mapped_bytes);
}

void Stream::trim() const {
  wait();
  check(cudaMemPoolTrimTo(shared_->pool.get(), 0), "giving memory back");
}

void Stream::copy(void* to, const void* from, size_t bytes) const {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, get()), "copying");
}

std::shared_ptr<void> Stream::borrowPinned(size_t bytes) const {
  std::shared_ptr<void> memory;
  if (const std::scoped_lock lock(shared_->mutex); shared_->spare_pinned_bytes >= bytes) {
    memory = std::move(shared_->spare_pinned);
    bytes = std::exchange(shared_->spare_pinned_bytes, 0);
  }
  if (!memory) memory = allocatePinned(bytes);
  return {memory.get(), [shared = shared_, memory, bytes](void* /*returned*/) {
            const std::scoped_lock lock(shared->mutex);
            if (bytes <= shared->spare_pinned_bytes) return;
            shared->spare_pinned = memory;
            shared->spare_pinned_bytes = bytes;
          }};
}

// The driver's own copy takes each page fault, and moves each byte, on one thread.
void Stream::download(void* to, const void* from, size_t bytes) const {
  constexpr size_t kStep = size_t{4} << 20;
  if (bytes <= kStep) {
    copy(to, from, bytes);
    return wait();
  }
  const auto bounce = std::static_pointer_cast<std::byte>(borrowPinned(2 * kStep));
  const auto buffer_for = [&](size_t at) { return bounce.get() + at / kStep % 2 * kStep; };
  const auto fetch = [&](size_t at) {
    if (at < bytes)
      copy(buffer_for(at), static_cast<const std::byte*>(from) + at, std::min(kStep, bytes - at));
  };
  auto* const host = static_cast<std::byte*>(to);
  fetch(0);
  parallelFor(bytes / platform::kHugePageBytes,
              [&](size_t page) { host[page * platform::kHugePageBytes] = {}; });
  for (size_t at = 0; at < bytes; at += kStep) {
    wait();
    fetch(at + kStep);
    parallelRanges(std::min(kStep, bytes - at), kStep / 16, [&](size_t begin, size_t end) {
      std::memcpy(host + at + begin, buffer_for(at) + begin, end - begin);
    });
  }
}

void Stream::clear(void* memory, size_t bytes) const {
  if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, get()), "clearing memory");
}

Event::Event() {
  cudaEvent_t handle = nullptr;
  check(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming), "starting");
  event_.reset(handle, cudaEventDestroy);
}

void Event::record(const Stream& stream) const {
  check(cudaEventRecord(event_.get(), stream.get()), "queueing work");
}

void Event::wait() const { check(cudaEventSynchronize(event_.get()), "uploading"); }

void Event::makeWait(const Stream& stream) const {
  check(cudaStreamWaitEvent(stream.get(), event_.get()), "queueing work");
}

std::shared_ptr<void> allocatePinned(size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "pinning host memory");
  return {memory, cudaFreeHost};
}

std::shared_ptr<void> pinHostMemory(std::span<std::byte> memory) {
  // Uploads from memory that is not pinned are only slower.
  if (!deviceHas(cudaDevAttrHostRegisterSupported)) return nullptr;
  check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterDefault),
        "pinning host memory");
  const std::byte* end = memory.data() + memory.size();
  std::shared_ptr<void> pin(memory.data(), [end](void* start) {
    const std::scoped_lock lock(pinnedRanges().mutex);
    pinnedRanges().start_by_end.erase(end);
    cudaHostUnregister(start);
  });
  const std::scoped_lock lock(pinnedRanges().mutex);
  pinnedRanges().start_by_end[end] = memory.data();
  return pin;
}

bool isPinnedAsOne(const void* bytes, size_t size) {
  const auto* start = static_cast<const std::byte*>(bytes);
  const std::scoped_lock lock(pinnedRanges().mutex);
  const auto range = pinnedRanges().start_by_end.lower_bound(start + size);
  return range != pinnedRanges().start_by_end.end() && range->second <= start;
}

std::shared_ptr<void> copyToDevice(const void* bytes, size_t size) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, size), "taking memory");
  std::shared_ptr<void> copy(memory, cudaFree);
  check(cudaMemcpy(memory, bytes, size, cudaMemcpyHostToDevice), "copying");
  check(cudaDeviceSynchronize(), "copying");
  return copy;
}

double uploadSeconds(size_t bytes) {
  const Stream stream;
  const auto from = allocatePinned(bytes);
  const auto to = stream.allocate(bytes);
  std::vector<double> seconds(7);
  for (double& run : seconds) {
    const Stopwatch watch{};
    stream.copy(to.get(), from.get(), bytes);
    stream.wait();
    run = watch.seconds();
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

}  // namespace tsdf::cuda
