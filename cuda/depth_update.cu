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

  __device__ static BlockInFrame of(const DepthView& view, Int3 block) {
    return {blockOrigin(view, block), BlockKernel(view, block),
            view.clipped && mayBeClipped(view, block)};
  }
};

/// One thread's column of 8 voxels, with a batch's sums in registers.
template <Weights kWeights, bool kColored>
class ColumnUpdate {
  static constexpr bool kWeighted = kWeights != Weights::kFull;
  static constexpr bool kBySensor = kWeights == Weights::kBySensor;

 public:
  /// Returns whether the frame changes the block. All threads call this, and get the same answer.
  __device__ bool apply(const DepthView& view, Int3 block, const BlockInFrame& in_frame,
                        Pass pass) {
    if ((measure(view, in_frame) && !view.only_clears) == (pass == Pass::kCarve)) return false;
    if (in_frame.may_be_clipped) clip(view, block);
    addSamples(view, in_frame.kernel);
    return true;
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

  /// Finds the column's distances, and returns whether the frame sees the block. For the sensor
  /// rule, `distances_` keeps the voxels' depths.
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
    return __syncthreads_or(seen) != 0;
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
constexpr int leastBlocksPerSm(Weights weights, bool colored) {
  if (weights == Weights::kFull) return colored ? 10 : 16;
  return colored ? 8 : 12;
}

/// A thread block of 64 takes one marked block after another, through all its frames.
template <Weights kWeights, bool kColored>
__global__ void __launch_bounds__(kSliceVoxels, leastBlocksPerSm(kWeights, kColored))
    updateBlocks(const BatchViews views, Pass pass, BlockTable table) {
  static_assert(kMaxBatchFrames <= kSliceVoxels);
  __shared__ alignas(BlockInFrame) std::byte room[kMaxBatchFrames * sizeof(BlockInFrame)];
  __shared__ uint32_t next_item;
  __shared__ uint32_t block;
  auto* const in_frames = reinterpret_cast<BlockInFrame*>(room);
  awaitEarlierKernel();
  const Counters counters = *table.counters;
  if (!table.fits(counters)) return;

  for (uint32_t item = blockIdx.x; item < counters.marked; item = next_item) {
    Slot& slot = table.slots[table.marked_slots[item]];
    const Int3 key = unpackKey(slot.key);
    const uint64_t frames = slot.frames;
    if ((frames >> threadIdx.x & 1) != 0)
      in_frames[threadIdx.x] = BlockInFrame::of(views[threadIdx.x], key);
    __syncthreads();

    ColumnUpdate<kWeights, kColored> update;
    for (uint64_t left = frames; left != 0; left &= left - 1)
      update.apply(views[lowestBit(left)], key, BlockInFrame(in_frames[lowestBit(left)]), pass);
    const bool has_samples = __syncthreads_or(update.hasWeight()) != 0;
    if (threadIdx.x == 0) {
      if (has_samples) block = table.blockOf(slot);
      slot.frames = 0;
      next_item = gridDim.x + atomicAdd(&table.counters->claimed, 1);
    }
    __syncthreads();
    if (has_samples) update.store(table, block);
  }
}

/// The other architectures have room for only 16 thread blocks on an SM.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ >= 890
constexpr int kLoneBlocksPerSm = 20;
#else
constexpr int kLoneBlocksPerSm = 16;
#endif

/// A marked block, as a lone frame's thread block has looked it up.
struct LoneBlock {
  BlockInFrame in_frame;
  Int3 key;
  uint32_t block_plus_1;
  Slot* slot;
};

/// This kernel is for a lone frame. Its blocks all take about as long, so they are dealt out in
/// turn with no queue. A thread block looks up several of its own at once, to wait for the table
/// less often.
template <Weights kWeights, bool kColored>
__global__ void __launch_bounds__(kSliceVoxels, kColored ? 8 : kLoneBlocksPerSm)
    updateBlocks(const __grid_constant__ LoneView lone, Pass pass, BlockTable table) {
  constexpr unsigned kAtOnce = 8;
  __shared__ alignas(LoneBlock) std::byte room[kAtOnce * sizeof(LoneBlock)];
  auto* const looked_up = reinterpret_cast<LoneBlock*>(room);
  awaitEarlierKernel();
  for (uint32_t first = blockIdx.x;; first += kAtOnce * gridDim.x) {
    const uint32_t own_item = first + threadIdx.x % kAtOnce * gridDim.x;
    // This is loaded beside the counters, before it is known to be needed.
    const uint32_t slot_number = __ldcg(table.marked_slots + (own_item & table.slot_mask));
    const Counters counters = *table.counters;
    const uint32_t end = table.fits(counters) ? counters.marked : 0;
    if (threadIdx.x < kAtOnce && own_item < end) {
      Slot& slot = table.slots[slot_number];
      const Int3 key = unpackKey(slot.key);
      looked_up[threadIdx.x] = {BlockInFrame::of(lone.view, key), key, slot.block_plus_1, &slot};
      slot.frames = 0;
    }
    __syncthreads();
#pragma unroll 1
    for (unsigned i = 0; i < kAtOnce; ++i) {
      if (first + i * gridDim.x >= end) return;
      LoneBlock& own = looked_up[i];
      const bool is_new = own.block_plus_1 == 0;
      ColumnUpdate<kWeights, kColored> update;
      if (!update.apply(lone.view, own.key, own.in_frame, pass)) continue;
      if (is_new) {
        if (__syncthreads_or(update.hasWeight()) == 0) continue;
        if (threadIdx.x == 0) own.block_plus_1 = table.blockOf(*own.slot) + 1;
        __syncthreads();
      }
      if (update.hasWeight()) table.block_batches[own.block_plus_1 - 1] = table.batch;
      update.store(table, own.block_plus_1 - 1);
    }
    __syncthreads();
  }
}

template <typename Views>
using UpdateKernel = void (*)(Views, Pass, BlockTable);

template <typename Views, bool kColored>
UpdateKernel<Views> updateKernel(const DepthView& view) {
  if (view.by_sensor) return updateBlocks<Weights::kBySensor, kColored>;
  if (view.weighted) return updateBlocks<Weights::kByConfidence, kColored>;
  return updateBlocks<Weights::kFull, kColored>;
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
