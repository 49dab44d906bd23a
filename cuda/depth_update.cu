// Adds the samples of depth frames to the blocks that they have marked.

#include "cuda/depth_batch.cuh"
#include "rules/sensor_rule.h"

namespace tsdf::cuda {
namespace {

/// How a batch's samples get their weights.
enum class Weights : uint8_t { kFull, kByConfidence, kBySensor };

/// What all voxels of a block share in one frame.
struct alignas(16) BlockInFrame {
  Float3 origin;
  /// Only the sensor rule reads this.
  BlockKernel kernel;
  bool may_be_clipped;
};

/// One thread's column of 8 voxels, with a batch's sums in registers.
template <Weights kWeights, bool kColored>
class ColumnUpdate {
  static constexpr bool kWeighted = kWeights != Weights::kFull;
  static constexpr bool kBySensor = kWeights == Weights::kBySensor;

 public:
  /// Finds the column's distances, and returns whether they make the frame see the block. For the
  /// sensor rule, `distances_` keeps the voxels' depths.
  __device__ bool measure(const DepthView& view, const BlockInFrame& block) {
    const auto column = static_cast<int>(threadIdx.x);
    const Float3 base = block.origin + columnOffset(view, column & 7, column >> 3);
    for (int z = 0; z < kBlockSide; ++z) {
      const Float3 point = base + sliceOffset(view, z);
      pixels_[z] = pixelOf(view, point);
      distances_[z] = point.z;
    }
    bool seen = false;
    if constexpr (kBySensor) {
      fetch(view.sensor.pixels, sensor_pixels_);
      for (int z = 0; z < kBlockSide; ++z)
        seen |= block.kernel.makesSeen(sensor_pixels_[z], distances_[z]) != 0;
    } else {
      float raw[kBlockSide];
      if (view.type == DepthType::kUint16) {
        fetch(static_cast<const uint16_t*>(view.depth), raw);
      } else {
        fetch(static_cast<const float*>(view.depth), raw);
      }
      for (int z = 0; z < kBlockSide; ++z) {
        distances_[z] = distanceOf(view, raw[z], distances_[z]);
        seen |= makesSeen(view, distances_[z]);
      }
    }
    return seen;
  }

  /// Drops the samples of the voxels that the view leaves out.
  __device__ void clip(const DepthView& view, Int3 block) {
    unsigned clipped = 0;
    // Unrolled, this would run for every block, without a branch.
#pragma unroll 1
    for (int z = 0; z < kBlockSide; ++z) {
      const Int3 voxel = voxelInBlock(z * kSliceVoxels + static_cast<int>(threadIdx.x));
      clipped |= unsigned{isClipped(view, block, voxel)} << z;
    }
    for (int z = 0; z < kBlockSide; ++z) {
      if ((clipped >> z & 1) != 0) distances_[z] = kBySensor ? kBeyondAllDepths : kNoDistance;
    }
  }

  __device__ void addSamples(const DepthView& view, const BlockKernel& kernel) {
    // A weight of 0 stands for no colour.
    uint32_t color_weights[kBlockSide]{};
    for (int z = 0; z < kBlockSide; ++z) {
      const float distance = distances_[z];
      WeightedSample taken{};
      if constexpr (kBySensor) {
        taken = kernel.sampleOf(sensor_pixels_[z], distance);
      } else {
        if (!takesSample(distance)) continue;
        taken = {kWeighted ? constantWeightAt(view, pixels_[z]) : kFullWeight, sampleOf(distance),
                 int32_t{takesColor(distance)}};
      }
      if constexpr (kWeighted) {
        sums_[z] += taken.weight * taken.sample;
        weights_[z] += taken.weight;
      } else {
        sums_[z] += taken.sample * kCountSpan + 1;
      }
      color_weights[z] = taken.takes_color != 0 ? colorWeightOf(taken.weight) : 0;
    }
    if constexpr (kColored) {
      if (view.colors != nullptr) addColors(view.colors, color_weights);
    }
  }

  [[nodiscard]] __device__ bool hasWeight() const {
    int32_t any = 0;
    for (int z = 0; z < kBlockSide; ++z) any |= kWeighted ? weights_[z] : sums_[z];
    return any != 0;
  }

  __device__ void store(const BlockTable& table, size_t block) const {
    const size_t first = block * kBlockVoxels + threadIdx.x;
    Voxel* const voxels = table.voxels + first;
    const int32_t sign = table.removes ? -1 : 1;
    for (int z = 0; z < kBlockSide; ++z) {
      const int32_t weight = kWeighted ? weights_[z] : (sums_[z] & (kCountSpan - 1)) * kFullWeight;
      const int32_t sum = kWeighted ? sums_[z] : (sums_[z] >> kCountBits) * kFullWeight;
      const Voxel added = makeVoxel(sign * sum, 0) + int64_t{sign * weight};
      // No other thread writes here. An atomic is used since, unlike a load, it is not waited for.
      if (weight != 0) atomicAdd(atomicWord(voxels + z * kSliceVoxels), added);
    }
    if constexpr (kColored) {
      ColorVoxel* const colors = table.colors + first;
      // All loads come before the first store, so that they are waited for together.
      ColorVoxel held[kBlockSide]{};
      for (int z = 0; z < kBlockSide; ++z) {
        if (colors_[z].weight != 0) held[z] = colors[z * kSliceVoxels];
      }
      for (int z = 0; z < kBlockSide; ++z) {
        if (colors_[z].weight != 0)
          colors[z * kSliceVoxels] = held[z] + (table.removes ? -colors_[z] : colors_[z]);
      }
    }
  }

 private:
  /// With full weights, a word of `sums_` has the count of samples below their sum.
  static constexpr int kCountBits = 8;
  static constexpr int32_t kCountSpan = 1 << kCountBits;

  __device__ void addColors(const Rgba* image, const uint32_t* weights) {
    Rgba colors[kBlockSide];
    for (int z = 0; z < kBlockSide; ++z)
      colors[z] = weights[z] != 0 ? __ldg(image + pixels_[z]) : 0;
    for (int z = 0; z < kBlockSide; ++z)
      colors_[z].add(colors[z], isColor(colors[z]) ? weights[z] : 0);
  }

  template <typename Pixel, typename Value>
  __device__ void fetch(const Pixel* image, Value* values) const {
    for (int z = 0; z < kBlockSide; ++z) {
      values[z] = static_cast<Value>(pixels_[z] >= 0 ? __ldg(image + pixels_[z]) : Pixel{});
    }
  }

  int pixels_[kBlockSide]{};
  float distances_[kBlockSide]{};
  SensorPixel sensor_pixels_[kBySensor ? kBlockSide : 1]{};
  int32_t sums_[kBlockSide]{};
  int32_t weights_[kBlockSide]{};
  ColorVoxel colors_[kColored ? kBlockSide : 1]{};
};

/// The minimum of thread blocks per SM is the highest that causes no register spill.
constexpr int leastBlocksPerSm(int frames, Weights weights, bool colored) {
  if (frames == 1 && !colored) return 16;
  if (weights == Weights::kFull) return colored ? 10 : 16;
  return colored ? 8 : 12;
}

/// A thread block of 64 takes one marked block after another, through all its frames.
template <typename Views, Weights kWeights, bool kColored>
__global__ void __launch_bounds__(kSliceVoxels, leastBlocksPerSm(Views::kMost, kWeights, kColored))
    updateBlocks(const __grid_constant__ Views views, Pass pass, BlockTable table) {
  static_assert(Views::kMost <= kSliceVoxels);
  constexpr bool kIsLone = Views::kMost == 1;
  __shared__ alignas(BlockInFrame) std::byte room[Views::kMost * sizeof(BlockInFrame)];
  __shared__ uint32_t next_item;
  __shared__ uint32_t block;
  auto* const in_frames = reinterpret_cast<BlockInFrame*>(room);
  awaitEarlierKernel();
  // This is loaded beside the counters, before it is known to be needed.
  uint32_t slot_number = __ldcg(table.marked_slots + (blockIdx.x & table.slot_mask));
  const Counters counters = *table.counters;
  if (!table.fits(counters) | (blockIdx.x >= counters.marked)) return;

  for (uint32_t item = blockIdx.x;;) {
    Slot& slot = table.slots[slot_number];
    const Int3 offset = unpackKey(slot.key);
    const uint64_t frames = kIsLone ? 1 : slot.frames;
    if ((frames >> threadIdx.x & 1) != 0) {
      const DepthView& view = views[threadIdx.x];
      in_frames[threadIdx.x] = {blockOrigin(view, offset), BlockKernel(view, offset),
                                view.clipped && mayBeClipped(view, offset)};
    }
    __syncthreads();

    ColumnUpdate<kWeights, kColored> update;
    for (uint64_t left = frames; left != 0; left &= left - 1) {
      const DepthView& view = views[lowestBit(left)];
      const BlockInFrame in_frame = in_frames[kIsLone ? 0 : lowestBit(left)];
      const bool seen = __syncthreads_or(update.measure(view, in_frame)) != 0 && !view.only_clears;
      if (seen == (pass == Pass::kCarve)) continue;
      if (in_frame.may_be_clipped) update.clip(view, offset);
      update.addSamples(view, in_frame.kernel);
    }
    const bool has_samples = __syncthreads_or(update.hasWeight()) != 0;
    if (threadIdx.x == 0) {
      if (has_samples) block = table.blockOf(slot);
      slot.frames = 0;
      // A lone frame's blocks all take about as long, so they need no queue.
      next_item = gridDim.x + (kIsLone ? item : atomicAdd(&table.counters->claimed, 1));
    }
    __syncthreads();
    if (has_samples) update.store(table, block);
    item = next_item;
    if (item >= counters.marked) return;
    slot_number = table.marked_slots[item];
  }
}

template <typename Views, bool kColored>
auto updateKernel(const DepthView& view) {
  if (view.by_sensor) return updateBlocks<Views, Weights::kBySensor, kColored>;
  return view.weighted ? updateBlocks<Views, Weights::kByConfidence, kColored>
                       : updateBlocks<Views, Weights::kFull, kColored>;
}

}  // namespace

void updateMarked(const DepthBatch& batch) {
  const bool colored =
      batch.pass != Pass::kCarve && std::ranges::any_of(batch.views, [](const DepthView& view) {
        return view.colors != nullptr;
      });
  batch.withViews([&]<typename Views>(const Views& views) {
    const DepthView& first = batch.views.front();
    const auto update =
        colored ? updateKernel<Views, true>(first) : updateKernel<Views, false>(first);
    batch.stream.launchEarly(update, batch.stream.fullGrid(update, kSliceVoxels), kSliceVoxels,
                             views, batch.pass, batch.table);
  });
}

}  // namespace tsdf::cuda
