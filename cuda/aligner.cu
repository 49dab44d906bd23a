#include "cuda/aligner.cuh"

namespace tsdf::cuda {
namespace {

constexpr int kAlignThreads = 512;
constexpr int kLanes = 32;
static_assert(AlignmentSums::kWords == kLanes);

/// Gives each lane the warp's total of one word. Each round trades half of the words that are left,
/// which takes a fifth of the shuffles that 32 separate sums would.
__device__ int64_t totalOfLanesWord(AlignmentSums& sums) {
#pragma unroll
  for (int half = kLanes / 2; half > 0; half /= 2) {
    const bool is_upper = (threadIdx.x & half) != 0;
#pragma unroll
    for (int i = 0; i < kLanes / 2; ++i) {
      if (i >= half) continue;
      const int64_t low = sums.words[i];
      const int64_t high = sums.words[i + half];
      sums.words[i] = (is_upper ? high : low) + __shfl_xor_sync(~0U, is_upper ? low : high, half);
    }
  }
  return sums.words[0];
}

/// A group takes one task through all its steps, so the host waits only once.
__global__ void __launch_bounds__(kAlignThreads)
    alignTasks(AlignmentGrid grid, const __grid_constant__ BlockTable table,
               const Probe* __restrict__ probes, Exchange* exchanges) {
  __shared__ int64_t warp_totals[kAlignThreads / kLanes][kLanes];
  // Shared variables cannot have constructors.
  __shared__ alignas(Exchange) std::byte storage[sizeof(Exchange)];
  __shared__ bool goes_on;
  auto& [task, result] = *reinterpret_cast<Exchange*>(storage);
  if (threadIdx.x == 0) {
    task = exchanges[blockIdx.x].task;
    result = {task.world_from_sensor, {}, 0, 0};
  }
  __syncthreads();
  do {
    const ProbePlacement placement(grid, task, result.world_from_sensor);
    AlignmentSums sums{};
    for (uint32_t i = threadIdx.x; i < task.probe_count; i += kAlignThreads)
      placement.add(grid, table, probes[task.first_probe + i], task.uses_color, sums);
    warp_totals[threadIdx.x / kLanes][threadIdx.x % kLanes] = totalOfLanesWord(sums);
    __syncthreads();
    if (threadIdx.x < kLanes) {
      int64_t total = 0;
      for (const auto& totals : warp_totals) total += totals[threadIdx.x];
      result.sums.words[threadIdx.x] = total;
      __syncwarp();
      if (threadIdx.x == 0) goes_on = takeStep(grid, task, result);
    }
    __syncthreads();
  } while (goes_on);
  if (threadIdx.x == 0) exchanges[blockIdx.x].result = result;
}

}  // namespace

std::vector<AlignmentResult> Aligner::align(const AlignmentGrid& grid, const BlockTable& table,
                                            std::span<const Probe> probes,
                                            std::span<const AlignmentTask> tasks,
                                            const Stream& stream) {
  if (tasks.size() > exchange_count_) {
    exchanges_ = makePinned<Exchange>(2 * tasks.size());
    exchange_count_ = 2 * tasks.size();
  }
  const std::span exchanges(exchanges_.get(), tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) exchanges[i].task = tasks[i];
  probes_.reserve(probes.size(), stream);
  stream.copy(probes_.data(), probes.data(), probes.size_bytes());
  stream.launch(alignTasks, static_cast<unsigned>(tasks.size()), kAlignThreads, grid, table,
                probes_.data(), exchanges.data());
  stream.wait();
  std::vector<AlignmentResult> results(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) results[i] = exchanges[i].result;
  return results;
}

}  // namespace tsdf::cuda
