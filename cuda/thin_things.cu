#include "rules/thin_things.h"

#include "cuda/depth_batch.cuh"
#include "cuda/team.cuh"

namespace tsdf::cuda {
namespace {

constexpr int kColumns = 32;
constexpr int kRows = 8;
constexpr int kThreads = kColumns * kRows;

/// As SerialSearch, but with a team of threads, which wait for their loads together.
struct TeamSearch {
  static constexpr int kLanes = 8;

  Team<kLanes> team{};

  template <typename Test>
  __device__ int first(int from, int end, const Test& test) const {
    for (; from < end; from += kLanes) {
      const unsigned passed = team.ballot(from + team.lane < end && test(from + team.lane));
      if (passed != 0) return from + lowestBit(passed);
    }
    return end;
  }
  template <typename Value>
  __device__ float least(int from, int end, const Value& value) const {
    float least = kMostPixelDepth;
    for (int i = from + team.lane; i < end; i += kLanes) least = fminf(least, value(i));
    return team.least(least);
  }
};

/// Runs once all pixels are packed. A thread finds whether a thin thing may start at its pixel, and
/// then each team measures and widens one such thing after another.
template <typename Views>
__global__ void __launch_bounds__(kThreads) widenInTile(const __grid_constant__ Views views) {
  struct Start {
    int column;
    int row;
    bool is_down;
  };
  __shared__ Start starts[2 * kThreads];
  __shared__ unsigned start_count;
  if (threadIdx.x == 0) start_count = 0;
  __syncthreads();
  awaitEarlierKernel();

  const DepthView& view = views.shared(blockIdx.z);
  const auto column = static_cast<int>(blockIdx.x * kColumns + threadIdx.x % kColumns);
  const auto row = static_cast<int>(blockIdx.y * kRows + threadIdx.x / kColumns);
  const float depth = depthInSamplesAt(view, column, row);
  const float before[] = {depthInSamplesAt(view, column - 1, row),
                          depthInSamplesAt(view, column, row - 1)};
  for (int is_down = 0; is_down < 2; ++is_down) {
    if (startsThing(view.sensor, depth, before[is_down]) != 0 &&
        ThingLine(view, column, row, is_down != 0).mayBeThin())
      starts[atomicAdd(&start_count, 1)] = {column, row, is_down != 0};
  }
  __syncthreads();

  const TeamSearch search;
  for (unsigned i = threadIdx.x / TeamSearch::kLanes; i < start_count;
       i += kThreads / TeamSearch::kLanes) {
    const Widening widening =
        ThingLine(view, starts[i].column, starts[i].row, starts[i].is_down).widening(search);
    for (int step = search.team.lane; step < widening.count; step += TeamSearch::kLanes) {
      SensorPixel* pixel = view.sensor.pixels + widening.first + step * widening.stride;
      // These two make nearerOf(). Neither result is used, so the thread waits for neither.
      atomicCAS(pixel, 0U, widening.pixel);
      atomicMin(pixel, widening.pixel);
    }
  }
}

}  // namespace

void widenThinThings(const DepthBatch& batch) {
  batch.withViews([&]<typename Views>(const Views& views) {
    batch.stream.launchEarly(widenInTile<Views>, batch.tiles(kColumns, kRows), kThreads, views);
  });
}

}  // namespace tsdf::cuda
