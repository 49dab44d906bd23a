#include <algorithm>
#include <cstring>
#include <numeric>

#include "cuda/block_summary.cuh"
#include "cuda/device_access.cuh"
#include "cuda/device_field.cuh"
#include "cuda/surface_finder.cuh"

namespace tsdf::cuda {
namespace {

constexpr int kGroupThreads = 1024;

struct CopyIfTrusted {
  DepthView from;
  bool drop_edges;
  void* to;

  __device__ void operator()(size_t i) const {
    const auto pixel = static_cast<int>(i);
    copyIfTrusted(from, drop_edges, pixel % from.width, pixel / from.width, to);
  }
};

struct PackColor {
  ColorSource from;
  size_t width;
  Rgba* to;

  __device__ void operator()(size_t i) const { to[i] = from.at(i % width, i / width); }
};

__global__ void __launch_bounds__(kGroupThreads)
    countKept(const __grid_constant__ PointSource from, uint32_t* counts) {
  const size_t i = size_t{blockIdx.x} * kGroupThreads + threadIdx.x;
  const int kept = __syncthreads_count(i < from.count && from.keeps(i));
  if (threadIdx.x == 0) counts[blockIdx.x] = kept;
}

__global__ void __launch_bounds__(kGroupThreads)
    copyKept(const __grid_constant__ PointSource from, const uint32_t* starts, PackedPoints to) {
  __shared__ uint32_t kept_by_warp[kGroupThreads / kWarpThreads];
  const size_t i = size_t{blockIdx.x} * kGroupThreads + threadIdx.x;
  const unsigned warp = threadIdx.x / kWarpThreads;
  const unsigned lane = threadIdx.x % kWarpThreads;
  const bool kept = i < from.count && from.keeps(i);
  const unsigned kept_lanes = __ballot_sync(~0U, kept);
  if (lane == 0) kept_by_warp[warp] = __popc(kept_lanes);
  __syncthreads();
  if (!kept) return;
  size_t place = starts[blockIdx.x] + __popc(kept_lanes & ((1U << lane) - 1));
  for (unsigned before = 0; before < warp; ++before) place += kept_by_warp[before];
  from.copy(i, to, place);
}

struct HashedRuns {
  static constexpr size_t kMost = 128;

  const uint64_t* words[kMost];
  size_t bytes[kMost];
};

/// A group takes one run. All its threads sum chunks, and the first eight chain the sums.
__global__ void __launch_bounds__(kGroupThreads)
    hashRuns(const __grid_constant__ LongHash rule, const __grid_constant__ HashedRuns runs,
             HashLanes* results) {
  constexpr size_t kRoundChunks = kGroupThreads / HashLanes::kCount;
  __shared__ uint64_t sums[kRoundChunks][HashLanes::kCount];
  // The rule is copied since lanes read different words, which constant memory serves one by one.
  __shared__ LongHash near_rule;
  if (threadIdx.x == 0) near_rule = rule;
  const uint64_t* words = runs.words[blockIdx.x];
  const size_t bytes = runs.bytes[blockIdx.x];
  const size_t chunks = LongHash::wholeChunks(bytes);
  const auto lane = static_cast<int>(threadIdx.x % HashLanes::kCount);
  const size_t mine = threadIdx.x / HashLanes::kCount;
  __syncthreads();
  uint64_t state = near_rule.start.of[lane];
  for (size_t first = 0; first < chunks; first += kRoundChunks) {
    const size_t count = lesser(size_t{kRoundChunks}, chunks - first);
    if (mine < count) sums[mine][lane] = near_rule.chunkSum(words, first + mine, lane);
    __syncthreads();
    if (mine == 0) {
      for (size_t i = 0; i < count; ++i) state = near_rule.afterChunk(state, sums[i][lane], lane);
    }
    __syncthreads();
  }
  if (mine == 0) results[blockIdx.x].of[lane] = state + near_rule.tailSum(words, bytes, lane);
}

struct SamplePoint {
  DeviceField field;
  SampleBatch batch;

  __device__ void operator()(size_t i) const {
    batch.samples[i] = sampleField(field.grid, field.table, batch.pointAt(i));
  }
};

int currentDevice() {
  int device = 0;
  check(cudaGetDevice(&device), "choosing the device");
  return device;
}

class CudaAccess final : public DeviceAccess {
 public:
  CudaAccess(const DeviceBlocks& blocks, const Stream& stream) : blocks_(blocks), stream_(stream) {}

  std::shared_ptr<void> enter() override {
    const int before = currentDevice();
    stream_.activate();
    if (before == device_) return nullptr;
    return {nullptr, [before](void*) { cudaSetDevice(before); }};
  }

  Place placeOf(const void* byte) override {
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, byte), "looking up an address");
    if (found.type == cudaMemoryTypeManaged) return Place::kManaged;
    if (found.type != cudaMemoryTypeDevice) return Place::kHost;
    return found.device == device_ ? Place::kThisGpu : Place::kOtherGpu;
  }

  void waitFor(CUstream_st* stream) override {
    check(cudaStreamSynchronize(stream), "waiting for the caller's stream");
  }

  void finish() override { stream_.wait(); }

  std::shared_ptr<void> allocate(size_t bytes) override { return stream_.allocate(bytes); }

  void packRows(const void* from, size_t stride_bytes, size_t row_bytes, size_t rows,
                void* to) override {
    check(cudaMemcpy2DAsync(to, row_bytes, from, stride_bytes, row_bytes, rows, cudaMemcpyDefault,
                            stream_.get()),
          "copying");
  }

  void packColors(const ColorSource& from, size_t width, size_t height, Rgba* to) override {
    stream_.forEach(width * height, PackColor{from, width, to});
  }

  void keepTrusted(const DepthView& from, bool drop_edges, void* to) override {
    stream_.forEach(pixelCount(from), CopyIfTrusted{from, drop_edges, to});
  }

  void packPoints(const PointSource& from,
                  const std::function<PackedPoints(size_t)>& allocate_for) override {
    const auto groups = static_cast<unsigned>(divideRoundingUp(from.count, kGroupThreads));
    const DeviceArray<uint32_t> per_group(groups, stream_);
    std::vector<uint32_t> starts(groups + 1);
    stream_.launch(countKept, groups, kGroupThreads, from, per_group.data());
    stream_.copy(starts.data() + 1, per_group.data(), groups * sizeof(uint32_t));
    stream_.wait();
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const PackedPoints to = allocate_for(starts.back());
    if (starts.back() == 0) return;
    stream_.copy(per_group.data(), starts.data(), groups * sizeof(uint32_t));
    stream_.launch(copyKept, groups, kGroupThreads, from, per_group.data(), to);
    stream_.wait();
  }

  std::vector<HashLanes> hash(const LongHash& rule, std::span<const ByteRun> runs) override {
    const DeviceArray<HashLanes> results(runs.size(), stream_);
    for (size_t first = 0; first < runs.size(); first += HashedRuns::kMost) {
      const auto count = static_cast<unsigned>(std::min(HashedRuns::kMost, runs.size() - first));
      HashedRuns some{};
      for (unsigned i = 0; i < count; ++i) {
        some.words[i] = reinterpret_cast<const uint64_t*>(runs[first + i].data());
        some.bytes[i] = runs[first + i].size();
      }
      stream_.launch(hashRuns, count, kGroupThreads, rule, some, results.data() + first);
    }
    std::vector<HashLanes> lanes(runs.size());
    copyToHost(std::as_bytes(std::span(results.data(), results.size())), lanes.data());
    return lanes;
  }

  void copyToHost(ByteRun from, void* to) override {
    stream_.copy(to, from.data(), from.size());
    stream_.wait();
  }

  void summarize(const LongHash& rule, BlockKey anchor, const SummaryTaker& take) override {
    stream_.activate();
    summarizeBlocks(blocks_, anchor, rule, stream_, take);
  }

  void sample(const SampleGrid& grid, const SampleBatch& batch, bool on_device) override {
    const DeviceField field{grid, blocks_.table()};
    if (on_device) {
      stream_.forEach(batch.count, SamplePoint{field, batch});
    } else {
      sampleFromHost(field, batch);
    }
    stream_.wait();
  }

  DeviceView view(const SampleGrid& grid) override {
    // The table may just have grown, and the caller's kernels run on other streams.
    stream_.wait();
    const DeviceField field{grid, blocks_.table()};
    DeviceView view;
    std::memcpy(static_cast<void*>(&view), &field, sizeof field);
    return view;
  }

  void findSurface(std::span<const PackedKey> keys, const MeshRule& rule,
                   const SurfaceTaker& take) override {
    stream_.activate();
    surface_finder_.find(blocks_.table(), keys, rule, stream_, take);
  }

 private:
  void sampleFromHost(const DeviceField& field, const SampleBatch& batch) {
    answerFromHost(batch, batch.samples, stream_, [&](const PointBatch& some, Sample* samples) {
      stream_.forEach(some.count, SamplePoint{field, {some, samples}});
    });
  }

  const DeviceBlocks& blocks_;
  const Stream& stream_;
  int device_ = currentDevice();
  SurfaceFinder surface_finder_;
};

}  // namespace

std::unique_ptr<DeviceAccess> makeDeviceAccess(const DeviceBlocks& blocks, const Stream& stream) {
  return std::make_unique<CudaAccess>(blocks, stream);
}

}  // namespace tsdf::cuda
