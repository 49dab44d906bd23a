#include "cuda/scratch.cuh"

#include <algorithm>

namespace tsdf::cuda {
namespace {

constexpr int kThreads = 256;
constexpr size_t kSharedWords = (size_t{8} << 20) / sizeof(uint4);

struct Ranges {
  static constexpr size_t kMost = 16;

  Scratch::Range of[kMost];
  size_t count;
};

__global__ void clearRanges(const __grid_constant__ Ranges ranges) {
  awaitEarlierKernel();
  for (size_t number = 0; number < ranges.count; ++number) {
    const auto [words, count] = ranges.of[number];
    for (size_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads)
      words[i] = {};
  }
}

}  // namespace

Scratch::Range Scratch::take(size_t bytes) {
  const size_t count = divideRoundingUp(bytes, sizeof(uint4));
  if (count == 0) return {};
  if (count > kSharedWords / 2) return {allocations_.emplace_back(count, stream_).data(), count};
  // Each array starts on a cache line.
  const size_t padded = roundUp(count, 8);
  if (padded > unused_.count)
    unused_ = {allocations_.emplace_back(kSharedWords, stream_).data(), kSharedWords};
  const Range taken{unused_.words, count};
  unused_ = {unused_.words + padded, unused_.count - padded};
  return taken;
}

void Scratch::clearZeros() {
  for (size_t first = 0; first < to_clear_.size(); first += Ranges::kMost) {
    Ranges ranges{{}, std::min(Ranges::kMost, to_clear_.size() - first)};
    std::copy_n(&to_clear_[first], ranges.count, ranges.of);
    stream_.launchEarly(clearRanges, stream_.fullGrid(clearRanges, kThreads), kThreads, ranges);
  }
  to_clear_.clear();
}

}  // namespace tsdf::cuda
