#include <algorithm>

#include "cuda/aligner.cuh"

namespace tsdf::cuda {
namespace {

constexpr int kAlignThreads = 128;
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

/// Adds a group's totals to those of its team, waits for the team's other groups, and returns the
/// step's total of the lane's word. One warp of each group calls it.
class TeamSum {
 public:
  __device__ explicit TeamSum(TeamTotals& totals) : totals_(totals) {}

  __device__ int64_t add(int64_t own) {
    if (gridDim.y == 1) return own;
    // Two rows take turns, so that a quick group's next step cannot spoil what a slow one reads.
    unsigned long long* word = atomicWord(&totals_.words[rounds_ % 2][threadIdx.x]);
    atomicAdd(word, static_cast<unsigned long long>(own));
    __threadfence();
    __syncwarp();
    ++rounds_;
    if (threadIdx.x == 0) {
      atomicAdd(&totals_.arrivals, 1);
      while (atomicAdd(&totals_.arrivals, 0) < rounds_ * gridDim.y) {
      }
      __threadfence();
    }
    __syncwarp();
    // The rows are never cleared, so a step's total is what its row has grown by.
    const uint64_t total = atomicAdd(word, 0);
    const uint64_t grown = total - own_row_before_;
    own_row_before_ = other_row_before_;
    other_row_before_ = total;
    return static_cast<int64_t>(grown);
  }

 private:
  TeamTotals& totals_;
  uint32_t rounds_ = 0;
  uint64_t own_row_before_ = 0;
  uint64_t other_row_before_ = 0;
};

/// A team of gridDim.y groups takes one task through all its steps, so the host waits only once.
/// Each group solves for the step itself, and all get the same.
__global__ void __launch_bounds__(kAlignThreads)
    alignTasks(AlignmentGrid grid, const __grid_constant__ BlockTable table,
               const Probe* __restrict__ probes, Exchange* exchanges, TeamTotals* teams) {
  __shared__ int64_t warp_totals[kAlignThreads / kLanes][kLanes];
  // Shared variables cannot have constructors.
  __shared__ uint64_t storage[sizeof(Exchange) / sizeof(uint64_t)];
  __shared__ bool goes_on;
  auto& [task, result] = *reinterpret_cast<Exchange*>(storage);
  // Each word is a trip to the host, so all are read and written at once.
  auto* const on_host = reinterpret_cast<uint64_t*>(exchanges + blockIdx.x);
  static_assert(sizeof storage <= kAlignThreads * sizeof(uint64_t));
  const bool has_word = threadIdx.x < sizeof storage / sizeof(uint64_t);
  if (has_word) storage[threadIdx.x] = on_host[threadIdx.x];
  __syncthreads();
  TeamSum team(teams[blockIdx.x]);
  do {
    const ProbePlacement placement(grid, task, result.world_from_sensor);
    AlignmentSums sums{};
    for (uint32_t i = blockIdx.y * kAlignThreads + threadIdx.x; i < task.probe_count;
         i += gridDim.y * kAlignThreads)
      placement.add(grid, table, probes[task.first_probe + i], task.uses_color, sums);
    warp_totals[threadIdx.x / kLanes][threadIdx.x % kLanes] = totalOfLanesWord(sums);
    __syncthreads();
    if (threadIdx.x < kLanes) {
      int64_t total = 0;
      for (const auto& totals : warp_totals) total += totals[threadIdx.x];
      result.sums.words[threadIdx.x] = team.add(total);
      __syncwarp();
      if (threadIdx.x == 0) goes_on = takeStep(grid, task, result);
    }
    __syncthreads();
  } while (goes_on);
  if (has_word && blockIdx.y == 0) on_host[threadIdx.x] = storage[threadIdx.x];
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
  uint32_t most_probes = 1;
  for (size_t i = 0; i < tasks.size(); ++i) {
    exchanges[i] = {tasks[i], {tasks[i].world_from_sensor, {}, 0, 0}};
    most_probes = std::max(most_probes, tasks[i].probe_count);
  }
  probes_.reserve(probes.size(), stream);
  stream.copy(probes_.data(), probes.data(), probes.size_bytes());
  teams_.reserve(tasks.size(), stream);
  stream.clear(teams_.data(), tasks.size() * sizeof(TeamTotals));
  if (groups_at_once_ == 0)
    groups_at_once_ = Stream::canLaunchTogether() ? stream.fullGrid(alignTasks, kAlignThreads) : 1;
  const auto count = static_cast<unsigned>(tasks.size());
  const unsigned team = std::min<unsigned>(divideRoundingUp(most_probes, kAlignThreads),
                                           groups_at_once_ / std::max(count, 1U));
  if (team > 1) {
    stream.launchTogether(alignTasks, {count, team}, kAlignThreads, grid, table, probes_.data(),
                          exchanges.data(), teams_.data());
  } else {
    stream.launch(alignTasks, count, kAlignThreads, grid, table, probes_.data(), exchanges.data(),
                  teams_.data());
  }
  stream.wait();
  std::vector<AlignmentResult> results(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) results[i] = exchanges[i].result;
  return results;
}

}  // namespace tsdf::cuda
