#include <algorithm>

#include "cuda/depth_fusion.cuh"
#include "rules/block_search.h"

namespace tsdf::cuda {
namespace {

constexpr int kTileSide = 8;
constexpr int kTileThreads = 4;
constexpr int kThreadPixels = kTileSide * kTileSide / kTileThreads;
constexpr int kSearchThreads = 128;

__global__ void weighPixels(const DepthView* views) {
  const DepthView& view = views[blockIdx.z];
  const int column = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int row = static_cast<int>(blockIdx.y);
  if (column >= view.width || row >= view.height) return;
  view.weights[row * view.width + column] = pixelWeightAt(view, column, row);
}

/// Combines a value over the neighbouring threads that share a tile.
template <typename Combine>
__device__ float overTile(float value, Combine combine) {
  const unsigned tile_lanes = 0xFU << (threadIdx.x & 28);
  for (int step = 1; step < kTileThreads; step *= 2) {
    value = combine(value, __shfl_xor_sync(tile_lanes, value, step));
  }
  return value;
}

/// The tile's threads take the box's blocks in turn. The group's `recent` keys spare most trips to
/// the table, since neighbouring tiles find the same blocks.
__device__ void markTile(const DepthView& view, const DepthTile& tile, const BlockTable& table,
                         PackedKey* recent) {
  const TileBlocks blocks(view, tile);
  const Int3 first = blocks.first();
  const Int3 last = blocks.last();
  if (first.x > last.x || first.y > last.y) return;
  for (Int3 at = first + Int3{static_cast<int>(threadIdx.x % kTileThreads), 0, 0};;
       at.x += kTileThreads) {
    for (; at.x > last.x; at.x -= last.x - first.x + 1) {
      at = at.y < last.y ? Int3{at.x, at.y + 1, at.z} : Int3{at.x, first.y, at.z + 1};
    }
    if (at.z > last.z) return;
    if (!blocks.mayHold(view, at)) continue;
    const PackedKey key = packKey(at);
    if (atomicExch(atomicWord(recent + ((at.x & 7) | (at.y & 7) << 3 | (at.z & 7) << 6)), key) ==
        key)
      continue;
    if (!table.mark(key, uint64_t{1} << blockIdx.y)) return;
  }
}

/// Reads one row of a tile into `raw`, with 0 for pixels outside the image.
__device__ void fetchTileRow(const DepthView& view, int left, int row, float* raw) {
  const uint16_t* start = static_cast<const uint16_t*>(view.depth) + row * view.width + left;
  if (view.type == DepthType::kUint16 && row < view.height && left + kTileSide <= view.width &&
      reinterpret_cast<uintptr_t>(start) % sizeof(uint4) == 0) {
    const uint4 packed = __ldg(reinterpret_cast<const uint4*>(start));
    const uint32_t pairs[] = {packed.x, packed.y, packed.z, packed.w};
    for (int i = 0; i < kTileSide; ++i)
      raw[i] = static_cast<float>(pairs[i / 2] >> 16 * (i % 2) & 0xFFFF);
    return;
  }
  for (int i = 0; i < kTileSide; ++i) {
    raw[i] = row < view.height && left + i < view.width ? rawAt(view, row * view.width + left + i)
                                                        : 0.0F;
  }
}

/// A thread has two rows of an 8x8 tile. The tile's surfaces are peeled off, the nearest first.
__global__ void __launch_bounds__(kSearchThreads)
    markCandidates(const DepthView* __restrict__ views, BlockTable table) {
  constexpr float kNone = 3e38F;
  __shared__ PackedKey recent[512];
  for (unsigned i = threadIdx.x; i < 512; i += kSearchThreads) recent[i] = kNoKey;
  __syncthreads();

  const DepthView& view = views[blockIdx.y];
  const auto thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int tiles_across = (view.width + kTileSide - 1) / kTileSide;
  const int left = thread / kTileThreads % tiles_across * kTileSide;
  const int top = thread / kTileThreads / tiles_across * kTileSide;
  float raw[kThreadPixels];
  for (int i = 0; i < kThreadPixels / kTileSide; ++i) {
    fetchTileRow(view, left, top + 2 * (thread % kTileThreads) + i, raw + i * kTileSide);
  }
  for (float& value : raw) value = isReading(view, value) ? value : kNone;

  const float span = longestSpanRaw(view);
  while (true) {
    float nearest = kNone;
    for (const float value : raw) nearest = fminf(nearest, value);
    nearest = overTile(nearest, [](float a, float b) { return fminf(a, b); });
    if (nearest == kNone) return;
    float farthest = nearest;
    for (float& value : raw) {
      if (value > nearest + span) continue;
      farthest = fmaxf(farthest, value);
      value = kNone;
    }
    farthest = overTile(farthest, [](float a, float b) { return fmaxf(a, b); });
    markTile(view,
             bandAround({left, top, left + kTileSide, top + kTileSide,
                         nearest * view.samples_per_raw, farthest * view.samples_per_raw}),
             table, recent);
  }
}

/// A group takes one tile. It finds the farthest reading, and shares out the slabs up to there.
__global__ void __launch_bounds__(kSearchThreads)
    markFreeSpace(const DepthView* __restrict__ views, BlockTable table) {
  constexpr int kSide = FreeSlabs::kTileSide;
  constexpr int kRowThreads = kSide / kTileSide;
  static_assert(kSide * kRowThreads == kSearchThreads);
  __shared__ PackedKey recent[512];
  __shared__ int farthest_bits;
  for (unsigned i = threadIdx.x; i < 512; i += kSearchThreads) recent[i] = kNoKey;
  if (threadIdx.x == 0) farthest_bits = 0;
  __syncthreads();

  const DepthView& view = views[blockIdx.y];
  const auto thread = static_cast<int>(threadIdx.x);
  const int tiles_across = (view.width + kSide - 1) / kSide;
  const int left = static_cast<int>(blockIdx.x) % tiles_across * kSide;
  const int top = static_cast<int>(blockIdx.x) / tiles_across * kSide;
  float raw[kTileSide];
  fetchTileRow(view, left + thread % kRowThreads * kTileSide, top + thread / kRowThreads, raw);
  float farthest = 0;
  for (const float value : raw) farthest = fmaxf(farthest, isReading(view, value) ? value : 0);
  // Positive floats sort as their bits do.
  atomicMax(&farthest_bits, __float_as_int(farthest));
  __syncthreads();
  if (farthest_bits == 0) return;

  const FreeSlabs slabs(view, left, top, __int_as_float(farthest_bits));
  for (int slab = thread / kTileThreads; slab < slabs.count();
       slab += kSearchThreads / kTileThreads)
    markTile(view, slabs[slab], table, recent);
}

struct MarkStoredInView {
  const DepthView* views;
  size_t frame_count;
  BlockTable table;

  __device__ void operator()(size_t block) const {
    const PackedKey key = table.block_keys[block];
    uint64_t frames = 0;
    for (size_t frame = 0; frame < frame_count; ++frame) {
      const DepthView& view = views[frame];
      frames |= uint64_t{blocksInView(view).holds(blockCentre(view, unpackKey(key)))} << frame;
    }
    if (frames != 0 && !table.isEmpty(block)) table.mark(key, frames);
  }
};

/// One thread's column of 8 voxels, with a batch's sums in registers.
template <bool kWeighted, bool kColored>
class ColumnUpdate {
 public:
  /// Finds the column's distances, and returns whether they make the frame see the block.
  __device__ bool measure(const DepthView& view, Int3 block) {
    const auto column = static_cast<int>(threadIdx.x);
    const Float3 base = blockOrigin(view, block) + columnOffset(view, column & 7, column >> 3);
    for (int z = 0; z < kBlockSide; ++z) {
      const Float3 point = base + sliceOffset(view, z);
      pixels_[z] = pixelOf(view, point);
      distances_[z] = point.z;
    }
    float raw[kBlockSide];
    if (view.type == DepthType::kUint16) {
      fetch(static_cast<const uint16_t*>(view.depth), raw);
    } else {
      fetch(static_cast<const float*>(view.depth), raw);
    }
    bool seen = false;
    for (int z = 0; z < kBlockSide; ++z) {
      distances_[z] = distanceOf(view, raw[z], distances_[z]);
      seen |= makesSeen(view, distances_[z]);
    }
    return seen;
  }

  /// Drops the distances of the voxels that the view leaves out. Returns whether a sample is left.
  __device__ bool clip(const DepthView& view, Int3 block) {
    bool has_sample = false;
    for (int z = 0; z < kBlockSide; ++z) {
      const Int3 voxel = voxelInBlock(z * kSliceVoxels + static_cast<int>(threadIdx.x));
      if (isClipped(view, block, voxel)) distances_[z] = kNoDistance;
      has_sample |= takesSample(distances_[z]);
    }
    return has_sample;
  }

  __device__ void addSamples(const DepthView& view) {
    for (int z = 0; z < kBlockSide; ++z) {
      const float distance = distances_[z];
      if (!takesSample(distance)) continue;
      int32_t weight = kFullWeight;
      if constexpr (kWeighted) weight = fadedWeight(view, view.weights[pixels_[z]], distance);
      sums_[z] += weight * sampleOf(distance);
      weights_[z] += weight;
      if constexpr (kColored) {
        if (view.colors == nullptr || !takesColor(distance)) continue;
        const Rgba color = __ldg(view.colors + pixels_[z]);
        if (isColor(color)) colors_[z].add(color, colorWeightOf(weight));
      }
    }
  }

  __device__ void store(const BlockTable& table, size_t block, bool remove) const {
    for (int z = 0; z < kBlockSide; ++z) {
      if (weights_[z] == 0) continue;
      const size_t at = block * kBlockVoxels + z * kSliceVoxels + threadIdx.x;
      const Voxel added = makeVoxel(sums_[z], weights_[z]);
      // No other thread writes here. An atomic is used since, unlike a load, it is not waited for.
      atomicAdd(atomicWord(table.voxels + at), remove ? 0 - added : added);
      if constexpr (kColored) {
        if (colors_[z].weight == 0) continue;
        table.colors[at] = table.colors[at] + (remove ? -colors_[z] : colors_[z]);
      }
    }
  }

 private:
  template <typename Pixel>
  __device__ void fetch(const Pixel* image, float* raw) const {
    for (int z = 0; z < kBlockSide; ++z) {
      raw[z] = static_cast<float>(pixels_[z] >= 0 ? __ldg(image + pixels_[z]) : Pixel{});
    }
  }

  int pixels_[kBlockSide]{};
  float distances_[kBlockSide]{};
  int32_t sums_[kBlockSide]{};
  uint32_t weights_[kBlockSide]{};
  ColorVoxel colors_[kColored ? kBlockSide : 1]{};
};

/// A group of 64 threads takes one marked block after another, through all its frames.
template <bool kWeighted, bool kColored>
__global__ void __launch_bounds__(kSliceVoxels)
    updateBlocks(const DepthView* __restrict__ views, Pass pass, BlockTable table) {
  __shared__ uint32_t next_item;
  __shared__ uint32_t block;
  if (!table.fits(*table.counters)) return;
  const uint32_t items = table.counters->marked;
  for (uint32_t item = blockIdx.x; item < items; item = next_item) {
    Slot& slot = table.slots[table.marked_slots[item]];
    const Int3 offset = unpackKey(slot.key);
    ColumnUpdate<kWeighted, kColored> update;
    bool has_samples = false;
    for (uint64_t left = slot.frames; left != 0; left &= left - 1) {
      const DepthView& view = views[lowestBit(left)];
      const bool seen = __syncthreads_or(update.measure(view, offset)) != 0 && !view.only_clears;
      if (seen == (pass == Pass::kCarve)) continue;
      if (view.clipped && mayBeClipped(view, offset) &&
          __syncthreads_or(update.clip(view, offset)) == 0)
        continue;
      update.addSamples(view);
      has_samples = true;
    }
    if (threadIdx.x == 0) {
      slot.frames = 0;
      if (has_samples) block = table.blockOf(slot);
      next_item = gridDim.x + atomicAdd(&table.counters->claimed, 1);
    }
    __syncthreads();
    if (has_samples) update.store(table, block, pass == Pass::kRemove);
  }
}

size_t depthBytes(const DepthView& view) {
  return size_t{view.type == DepthType::kUint16 ? 2U : 4U} * pixelCount(view);
}

}  // namespace

size_t stagedBytes(const DepthView& view) {
  const size_t word_image = Staging::padded(sizeof(uint32_t) * pixelCount(view));
  const size_t uploads = Staging::padded(depthBytes(view)) +
                         (view.colors != nullptr ? word_image : 0) +
                         (view.confidence != nullptr ? Staging::padded(pixelCount(view)) : 0);
  return (view.on_device ? 0 : uploads) + (view.weighted ? word_image : 0);
}

DepthView stage(DepthView view, Staging& staging) {
  if (view.weighted) view.weights = staging.room<float>(pixelCount(view));
  if (view.on_device) return view;
  view.depth = staging.stage(view.depth, depthBytes(view));
  view.confidence = static_cast<const uint8_t*>(staging.stage(view.confidence, pixelCount(view)));
  view.colors = static_cast<const Rgba*>(
      staging.stage(view.colors, sizeof(Rgba) * pixelCount(view), Staging::Part::kColor));
  return view;
}

void launchBatch(std::span<const DepthView> views, const DepthView* device_views, Pass pass,
                 const DeviceBlocks& blocks, const Stream& stream) {
  const BlockTable table = blocks.table(pass);
  const auto frames = static_cast<unsigned>(views.size());
  unsigned columns = 0;
  unsigned rows = 0;
  const bool has_free_space = seesFreeSpace(views.front());
  const int tile_side = has_free_space ? FreeSlabs::kTileSide : kTileSide;
  size_t tiles = 0;
  bool colored = false;
  for (const DepthView& view : views) {
    columns = std::max<unsigned>(columns, divideRoundingUp(view.width, kSearchThreads));
    rows = std::max<unsigned>(rows, view.height);
    tiles = std::max(
        tiles, divideRoundingUp(view.width, tile_side) * divideRoundingUp(view.height, tile_side));
    colored |= view.colors != nullptr && pass != Pass::kCarve;
  }
  const bool weighted = views.front().weighted;
  if (weighted) stream.launch(weighPixels, {columns, rows, frames}, kSearchThreads, device_views);

  if (pass == Pass::kCarve) {
    stream.forEach(blocks.size(), MarkStoredInView{device_views, frames, table});
  } else if (has_free_space) {
    stream.launch(markFreeSpace, {static_cast<unsigned>(tiles), frames}, kSearchThreads,
                  device_views, table);
  } else {
    const auto groups =
        static_cast<unsigned>(divideRoundingUp(tiles * kTileThreads, kSearchThreads));
    stream.launch(markCandidates, {groups, frames}, kSearchThreads, device_views, table);
  }

  const decltype(&updateBlocks<false, false>) kernels[2][2] = {
      {updateBlocks<false, false>, updateBlocks<false, true>},
      {updateBlocks<true, false>, updateBlocks<true, true>}};
  const auto update = kernels[weighted ? 1 : 0][colored ? 1 : 0];
  stream.launch(update, stream.fullGrid(update, kSliceVoxels), kSliceVoxels, device_views, pass,
                table);
}

}  // namespace tsdf::cuda
