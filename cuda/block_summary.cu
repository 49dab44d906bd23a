#include <algorithm>

#include "cuda/block_summary.cuh"
#include "cuda/readout.cuh"

namespace tsdf::cuda {
namespace {

constexpr int kLanes = HashLanes::kCount;
constexpr int kSummaryThreads = 128;

/// The threads of the block that this thread works on, within its warp.
__device__ unsigned blockThreads() { return 0xFFU << (threadIdx.x & 24); }

template <typename Combine>
__device__ uint32_t overBlock(uint32_t value, Combine combine) {
  for (int step = 1; step < kLanes; step *= 2)
    value = combine(value, __shfl_xor_sync(blockThreads(), value, step));
  return value;
}

template <typename Cell>
__device__ Hash hashOfLayer(const LongHash& rule, const Cell* cells, int lane) {
  constexpr size_t kBytes = kBlockVoxels * sizeof(Cell);
  const uint64_t own = rule.laneOf(reinterpret_cast<const uint64_t*>(cells), kBytes, lane);
  HashLanes lanes{};
  for (int i = 0; i < kLanes; ++i) lanes.of[i] = __shfl_sync(blockThreads(), own, i, kLanes);
  return rule.finish(lanes, kBytes);
}

/// A block has one thread for each lane of the hash.
__global__ void __launch_bounds__(kSummaryThreads)
    summarizeEach(const LongHash* rule, const BlockView* views, size_t count,
                  BlockSummary* summaries) {
  const size_t number = (size_t{blockIdx.x} * kSummaryThreads + threadIdx.x) / kLanes;
  if (number >= count) return;
  const BlockView block = views[number];
  const auto lane = static_cast<int>(threadIdx.x % kLanes);
  uint32_t voxels = 0;
  uint32_t weight = 0;
  uint32_t color_weight = 0;
  for (int i = lane; i < kBlockVoxels; i += kLanes) {
    voxels += weightOf(block.voxels[i]) != 0 ? 1 : 0;
    weight = greater(weight, weightOf(block.voxels[i]));
    if (block.colors != nullptr) color_weight = greater(color_weight, block.colors[i].weight);
  }
  const auto most = [](uint32_t a, uint32_t b) { return greater(a, b); };
  const BlockSummary summary{
      block.key,
      overBlock(voxels, [](uint32_t a, uint32_t b) { return a + b; }),
      overBlock(weight, most),
      overBlock(color_weight, most),
      hashOfLayer(*rule, block.voxels, lane),
      block.colors != nullptr ? hashOfLayer(*rule, block.colors, lane) : Hash{}};
  if (lane == 0) summaries[number] = summary;
}

}  // namespace

void summarizeBlocks(const DeviceBlocks& blocks, BlockKey anchor, const LongHash& rule,
                     const Stream& stream, const SummaryTaker& take) {
  const DeviceArray<BlockView> views = sortedViews(blocks, anchor, stream);
  const auto device_rule = DeviceArray<LongHash>::copyOf({&rule, 1}, stream);
  const DeviceArray<BlockSummary> summaries(std::min<size_t>(views.size(), 1 << 15), stream);
  for (size_t first = 0; first < views.size(); first += summaries.size()) {
    const size_t count = std::min(summaries.size(), views.size() - first);
    stream.launch(
        summarizeEach, static_cast<unsigned>(divideRoundingUp(count * kLanes, kSummaryThreads)),
        kSummaryThreads, device_rule.data(), views.data() + first, count, summaries.data());
    take(summaries.toHost(count, stream));
  }
}

}  // namespace tsdf::cuda
