#include "cuda/zeroing.cuh"

#include <utility>

namespace tsdf::cuda {
namespace {

constexpr int kThreads = 256;

__global__ void clearRanges(const __grid_constant__ Zeroing::Ranges ranges, int count) {
  awaitEarlierKernel();
  for (int range = 0; range < count; ++range) {
    for (size_t i = blockIdx.x * kThreads + threadIdx.x; i < ranges.counts[range];
         i += gridDim.x * kThreads)
      ranges.words[range][i] = {};
  }
}

}  // namespace

void Zeroing::add(void* memory, size_t bytes) {
  if (count_ == Ranges::kMost) run();
  ranges_.words[count_] = static_cast<uint4*>(memory);
  ranges_.counts[count_++] = divideRoundingUp(bytes, sizeof(uint4));
}

void Zeroing::run() {
  stream_.launchEarly(clearRanges, stream_.fullGrid(clearRanges, kThreads), kThreads, ranges_,
                      std::exchange(count_, 0));
}

}  // namespace tsdf::cuda
