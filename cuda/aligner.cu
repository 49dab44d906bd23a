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
    if (gridDim.x == 1) return own;
    // Two rows take turns, so that a quick group's next step cannot spoil what a slow one reads.
    unsigned long long* word = atomicWord(&totals_.words[rounds_ % 2][threadIdx.x]);
    atomicAdd(word, static_cast<unsigned long long>(own));
    __threadfence();
    __syncwarp();
    ++rounds_;
    if (threadIdx.x == 0) {
      atomicAdd(&totals_.arrivals, 1);
      while (atomicAdd(&totals_.arrivals, 0) < rounds_ * gridDim.x) {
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

/// The kernel takes all the steps, so the host waits only once. Each thread block solves for the
/// step itself, and all get the same.
__global__ void __launch_bounds__(kAlignThreads)
    alignProbes(AlignmentGrid grid, const __grid_constant__ BlockTable table,
                const __grid_constant__ AlignmentTask task, const Probe* __restrict__ probes,
                size_t probe_count, TeamTotals* totals, AlignmentResult* on_host) {
  __shared__ int64_t warp_totals[kAlignThreads / kLanes][kLanes];
  // Shared variables cannot have constructors.
  constexpr size_t kResultWords = sizeof(AlignmentResult) / sizeof(uint64_t);
  __shared__ uint64_t result_words[kResultWords];
  __shared__ bool goes_on;
  auto& result = *reinterpret_cast<AlignmentResult*>(result_words);
  if (threadIdx.x == 0) result = {task.world_from_sensor, {}, 0, 0};
  __syncthreads();
  TeamSum team(*totals);
  do {
    const ProbePlacement placement(grid, task, result.world_from_sensor);
    AlignmentSums sums{};
    for (uint32_t i = blockIdx.x * kAlignThreads + threadIdx.x; i < probe_count;
         i += gridDim.x * kAlignThreads)
      placement.add(grid, table, probes[i], task.uses_color, sums);
    warp_totals[threadIdx.x / kLanes][threadIdx.x % kLanes] = totalOfLanesWord(sums);
    __syncthreads();
    if (threadIdx.x < kLanes) {
      int64_t total = 0;
      for (const auto& of_warp : warp_totals) total += of_warp[threadIdx.x];
      result.sums.words[threadIdx.x] = team.add(total);
      __syncwarp();
      if (threadIdx.x == 0) goes_on = takeStep(grid, task, result);
    }
    __syncthreads();
  } while (goes_on);
  // Each store is a trip to the host, so all are made at once.
  static_assert(kResultWords <= kAlignThreads);
  if (blockIdx.x == 0 && threadIdx.x < kResultWords)
    reinterpret_cast<uint64_t*>(on_host)[threadIdx.x] = result_words[threadIdx.x];
}

}  // namespace

AlignmentResult Aligner::align(const AlignmentGrid& grid, const BlockTable& table,
                               std::span<const Probe> probes, const AlignmentTask& task,
                               const Stream& stream) {
  AlignmentResult* result = result_.reserve(1);
  probes_.reserve(probes.size(), stream);
  stream.copy(probes_.data(), probes.data(), probes.size_bytes());
  totals_.reserve(1, stream);
  stream.clear(totals_.data(), sizeof(TeamTotals));
  if (groups_at_once_ == 0)
    groups_at_once_ = Stream::canLaunchTogether() ? stream.fullGrid(alignProbes, kAlignThreads) : 1;
  const unsigned team =
      std::min<unsigned>(divideRoundingUp(probes.size(), kAlignThreads), groups_at_once_);
  if (team > 1) {
    stream.launchTogether(alignProbes, team, kAlignThreads, grid, table, task, probes_.data(),
                          probes.size(), totals_.data(), result);
  } else {
    stream.launch(alignProbes, 1, kAlignThreads, grid, table, task, probes_.data(), probes.size(),
                  totals_.data(), result);
  }
  stream.wait();
  return *result;
}

}  // namespace tsdf::cuda
