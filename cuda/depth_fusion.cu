#include <algorithm>

#include "cuda/depth_fusion.cuh"
#include "rules/block_search.h"
#include "rules/thin_things.h"

namespace tsdf::cuda {
namespace {

constexpr int kTileSide = 8;

constexpr int kSearchThreads = 128;

constexpr int kPackColumns = 32;
constexpr int kPackThreads = 256;
/// The rows that a thread block covers at once.
constexpr int kPackStep = kPackThreads / kPackColumns;

/// A batch's views, in device memory.
struct BatchViews {
  static constexpr int kPackRows = 4 * kPackStep;
  static constexpr int kTileThreads = 4;

  const DepthView* views;

  __device__ const DepthView& operator[](unsigned frame) const { return views[frame]; }
};

/// A single view is a kernel's argument, which needs neither a copy nor loads.
struct LoneView {
  /// One frame leaves most of the GPU idle, and takes as long as its hardest tile.
  static constexpr int kPackRows = 2 * kPackStep;
  static constexpr int kTileThreads = 16;

  DepthView view;

  __device__ const DepthView& operator[](unsigned /*frame*/) const { return view; }
};

/// A thread block converts a tile and its surroundings once, and then makes the tile's pixels.
template <typename Views>
__global__ void __launch_bounds__(kPackThreads)
    makeSensorPixels(const __grid_constant__ Views views) {
  const DepthView& view = views[blockIdx.z];
  constexpr int kPackRows = Views::kPackRows;
  constexpr int kStride = kPackColumns + 2 * kMostSlopePixels;
  __shared__ float depths[(kPackRows + 2 * kMostSlopePixels) * kStride];
  const int left = static_cast<int>(blockIdx.x) * kPackColumns;
  const int top = static_cast<int>(blockIdx.y) * kPackRows;
  if (left >= view.width || top >= view.height) return;
  const SensorTerms sensor = view.sensor;
  const int border = sensor.slope_pixels;
  const int x = static_cast<int>(threadIdx.x) % kPackColumns;
  const int first_y = static_cast<int>(threadIdx.x) / kPackColumns;
  float* const tile = depths + kMostSlopePixels * (kStride + 1);
  for (int y = first_y - border; y < kPackRows + border; y += kPackStep)
    tile[y * kStride + x] = depthInSamplesAt(view, left + x, top + y);
  // The corners are never read.
  for (int i = static_cast<int>(threadIdx.x); i < 2 * kMostSlopePixels * kPackRows;
       i += kPackThreads) {
    const int side = i % (2 * kMostSlopePixels) - kMostSlopePixels;
    const int column = side < 0 ? side : kPackColumns + side;
    const int y = i / (2 * kMostSlopePixels);
    tile[y * kStride + column] = depthInSamplesAt(view, left + column, top + y);
  }
  __syncthreads();
  if (left + x >= view.width) return;
  for (int y = first_y; y < lesser(int{kPackRows}, view.height - top); y += kPackStep) {
    const int pixel = (top + y) * view.width + left + x;
    const float* centre = tile + y * kStride + x;
    sensor.pixels[pixel] =
        planeAround(sensor, left + x, top + y, rootConfidenceAt(view, pixel),
                    [centre](int right, int down) { return centre[down * kStride + right]; })
            .packed(*centre);
  }
}

/// Combines a value over the neighbouring threads that share a tile.
template <int kTileThreads, typename Combine>
__device__ float overTile(float value, Combine combine) {
  const unsigned tile_lanes = ((1U << kTileThreads) - 1) << (threadIdx.x & (32 - kTileThreads));
  for (int step = 1; step < kTileThreads; step *= 2) {
    value = combine(value, __shfl_xor_sync(tile_lanes, value, step));
  }
  return value;
}

/// As SerialSearch, but with a team of neighbouring threads, which wait for their loads together.
struct TeamSearch {
  static constexpr int kLanes = 8;

  int lane = static_cast<int>(threadIdx.x % kLanes);
  unsigned first_in_warp = threadIdx.x & (32 - kLanes);

  template <typename Test>
  __device__ int first(int from, int end, const Test& test) const {
    const unsigned team = ((1U << kLanes) - 1) << first_in_warp;
    for (; from < end; from += kLanes) {
      const unsigned passed = __ballot_sync(team, from + lane < end && test(from + lane)) & team;
      if (passed != 0) return from + lowestBit(passed >> first_in_warp);
    }
    return end;
  }
  template <typename Value>
  __device__ float least(int from, int end, const Value& value) const {
    float least = kBeyondAllDepths;
    for (int i = from + lane; i < end; i += kLanes) least = fminf(least, value(i));
    return overTile<kLanes>(least, [](float a, float b) { return fminf(a, b); });
  }
};

/// Runs once all pixels are packed. A thread finds whether a thin thing may start at its pixel, and
/// then each team measures and widens one such thing after another.
template <typename Views>
__global__ void __launch_bounds__(kPackThreads)
    widenThinThings(const __grid_constant__ Views views) {
  struct Start {
    int column;
    int row;
    bool is_down;
  };
  __shared__ Start starts[2 * kPackThreads];
  __shared__ unsigned start_count;
  if (threadIdx.x == 0) start_count = 0;
  __syncthreads();

  const DepthView& view = views[blockIdx.z];
  const auto column = static_cast<int>(blockIdx.x * kPackColumns + threadIdx.x % kPackColumns);
  const auto row = static_cast<int>(blockIdx.y * kPackStep + threadIdx.x / kPackColumns);
  const float depth = depthInSamplesAt(view, column, row);
  const float before[] = {depthInSamplesAt(view, column - 1, row),
                          depthInSamplesAt(view, column, row - 1)};
  for (int is_down = 0; is_down < 2; ++is_down) {
    if (startsThing(view.sensor, depth, before[is_down]) != 0 &&
        ThingLine(view, column, row, is_down != 0).mayBeThin())
      starts[atomicAdd(&start_count, 1)] = {column, row, is_down != 0};
  }
  __syncthreads();

  const TeamSearch team;
  for (unsigned i = threadIdx.x / TeamSearch::kLanes; i < start_count;
       i += kPackThreads / TeamSearch::kLanes) {
    const Widening widening =
        ThingLine(view, starts[i].column, starts[i].row, starts[i].is_down).widening(team);
    for (int step = team.lane; step < widening.count; step += TeamSearch::kLanes) {
      SensorPixel* pixel = view.sensor.pixels + widening.first + step * widening.stride;
      // These two make nearerOf(). Neither result is used, so the thread waits for neither.
      atomicCAS(pixel, 0U, widening.pixel);
      atomicMin(pixel, widening.pixel);
    }
  }
}

/// The blocks that a group's tiles may touch, in shared memory. Neighbouring tiles find the same
/// ones, and marking one takes several trips to the table, so each is marked once, and all at once.
struct FoundBlocks {
  static constexpr unsigned kSlots = 512;

  PackedKey recent[kSlots];
  PackedKey list[kSlots];
  unsigned count;

  /// All threads call this first, and markAll() last.
  __device__ void clear() {
    for (unsigned i = threadIdx.x; i < kSlots; i += kSearchThreads) recent[i] = kNoKey;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
  }

  [[nodiscard]] __device__ PackedKey& recentAt(Int3 block) {
    return recent[(block.x & 7) | (block.y & 7) << 3 | (block.z & 7) << 6];
  }

  /// Returns false if the table is too full.
  __device__ bool add(Int3 block, const BlockTable& table) {
    const PackedKey key = packKey(block);
    if (atomicExch(atomicWord(&recentAt(block)), key) == key) return true;
    const unsigned place = atomicAdd(&count, 1);
    if (place >= kSlots) return table.mark(key, uint64_t{1} << blockIdx.y);
    list[place] = key;
    return true;
  }

  __device__ void markAll(const BlockTable& table) {
    __syncthreads();
    for (unsigned i = threadIdx.x; i < lesser(count, unsigned{kSlots}); i += kSearchThreads)
      table.mark(list[i], uint64_t{1} << blockIdx.y);
  }
};

/// The tile's threads take the box's blocks in turn.
template <int kTileThreads>
__device__ void searchTile(const DepthView& view, const DepthTile& tile, const BlockTable& table,
                           FoundBlocks& found) {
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
    if (blocks.mayHold(view, at) && !found.add(at, table)) return;
  }
}

/// Reads one row of a tile, in the units of the search, with 0 for pixels that have no reading.
/// Returns the least slant of its SensorPixels.
__device__ float fetchTileRow(const DepthView& view, int left, int row, float* depths) {
  const int first = row * view.width + left;
  const bool is_whole = row < view.height && left + kTileSide <= view.width;
  const auto is_inside = [&](int i) { return row < view.height && left + i < view.width; };
  if (view.by_sensor) {
    SensorPixel pixels[kTileSide];
    if (is_whole && first % 4 == 0) {
      const auto* start = reinterpret_cast<const uint4*>(view.sensor.pixels + first);
      const uint4 quads[] = {__ldg(start), __ldg(start + 1)};
      memcpy(pixels, quads, sizeof pixels);
    } else {
      for (int i = 0; i < kTileSide; ++i)
        pixels[i] = is_inside(i) ? view.sensor.pixels[first + i] : 0;
    }
    float least_slant = kUnitSlant;
    for (int i = 0; i < kTileSide; ++i) {
      depths[i] = pixels[i] != 0 ? depthOf(pixels[i]) : 0.0F;
      if (pixels[i] != 0) least_slant = fminf(least_slant, slantOf(pixels[i]));
    }
    return least_slant;
  }
  const uint16_t* start = static_cast<const uint16_t*>(view.depth) + first;
  if (view.type == DepthType::kUint16 && is_whole &&
      reinterpret_cast<uintptr_t>(start) % sizeof(uint4) == 0) {
    const uint4 packed = __ldg(reinterpret_cast<const uint4*>(start));
    const uint32_t pairs[] = {packed.x, packed.y, packed.z, packed.w};
    for (int i = 0; i < kTileSide; ++i)
      depths[i] = static_cast<float>(pairs[i / 2] >> 16 * (i % 2) & 0xFFFF);
  } else {
    for (int i = 0; i < kTileSide; ++i) depths[i] = is_inside(i) ? rawAt(view, first + i) : 0.0F;
  }
  for (int i = 0; i < kTileSide; ++i) depths[i] = isReading(view, depths[i]) ? depths[i] : 0.0F;
  return kUnitSlant;
}

/// The search's unit of depth, in samples.
__device__ float searchUnit(const DepthView& view) {
  return view.by_sensor ? 1.0F : view.samples_per_raw;
}

/// Some threads share the rows of an 8x8 tile. The tile's surfaces are peeled off, the nearest
/// first.
template <typename Views>
__global__ void __launch_bounds__(kSearchThreads)
    markNearSurfaces(const __grid_constant__ Views views, BlockTable table) {
  constexpr int kTileThreads = Views::kTileThreads;
  constexpr float kNone = 3e38F;
  // With more threads than rows, each row is read by several.
  constexpr int kRows = greater(kTileSide / kTileThreads, 1);
  __shared__ FoundBlocks found;
  found.clear();

  const DepthView& view = views[blockIdx.y];
  const auto thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int tiles_across = (view.width + kTileSide - 1) / kTileSide;
  const int left = thread / kTileThreads % tiles_across * kTileSide;
  const int top = thread / kTileThreads / tiles_across * kTileSide;
  float raw[kRows * kTileSide];
  float slant = kUnitSlant;
  for (int i = 0; i < kRows; ++i) {
    slant = fminf(
        slant, fetchTileRow(view, left, top + kRows * thread % kTileSide + i, raw + i * kTileSide));
  }
  slant = overTile<kTileThreads>(slant, [](float a, float b) { return fminf(a, b); });
  for (float& value : raw) value = value > 0 ? value : kNone;

  const float unit = searchUnit(view);
  const float span = longestSpan(view) / unit;
  while (true) {
    float nearest = kNone;
    for (const float value : raw) nearest = fminf(nearest, value);
    nearest = overTile<kTileThreads>(nearest, [](float a, float b) { return fminf(a, b); });
    if (nearest == kNone) break;
    float farthest = nearest;
    for (float& value : raw) {
      if (value > nearest + span) continue;
      farthest = fmaxf(farthest, value);
      value = kNone;
    }
    farthest = overTile<kTileThreads>(farthest, [](float a, float b) { return fmaxf(a, b); });
    searchTile<kTileThreads>(
        view,
        bandAround(view,
                   {left, top, left + kTileSide, top + kTileSide, nearest * unit, farthest * unit},
                   slant),
        table, found);
  }
  found.markAll(table);
}

/// A group takes one tile. It finds the farthest reading, and shares out the slabs up to there.
template <typename Views>
__global__ void __launch_bounds__(kSearchThreads)
    markFreeSpace(const __grid_constant__ Views views, BlockTable table) {
  constexpr int kSide = FreeSlabs::kTileSide;
  constexpr int kRowThreads = kSide / kTileSide;
  static_assert(kSide * kRowThreads == kSearchThreads);
  constexpr int kTileThreads = BatchViews::kTileThreads;
  __shared__ FoundBlocks found;
  __shared__ int farthest_bits;
  if (threadIdx.x == 0) farthest_bits = 0;
  found.clear();

  const DepthView& view = views[blockIdx.y];
  const auto thread = static_cast<int>(threadIdx.x);
  const int tiles_across = (view.width + kSide - 1) / kSide;
  const int left = static_cast<int>(blockIdx.x) % tiles_across * kSide;
  const int top = static_cast<int>(blockIdx.x) / tiles_across * kSide;
  float raw[kTileSide];
  fetchTileRow(view, left + thread % kRowThreads * kTileSide, top + thread / kRowThreads, raw);
  float farthest = 0;
  for (const float value : raw) farthest = fmaxf(farthest, value);
  // Positive floats sort as their bits do.
  atomicMax(&farthest_bits, __float_as_int(farthest));
  __syncthreads();
  if (farthest_bits == 0) return;

  const FreeSlabs slabs(view, left, top, __int_as_float(farthest_bits) * searchUnit(view));
  for (int slab = thread / kTileThreads; slab < slabs.count();
       slab += kSearchThreads / kTileThreads)
    searchTile<kTileThreads>(view, slabs[slab], table, found);
  found.markAll(table);
}

template <typename Views>
struct MarkStoredInView {
  Views views;
  unsigned frame_count;
  BlockTable table;

  __device__ void operator()(size_t block) const {
    const PackedKey key = table.block_keys[block];
    uint64_t frames = 0;
    for (unsigned frame = 0; frame < frame_count; ++frame) {
      const DepthView& view = views[frame];
      frames |= uint64_t{blocksInView(view).holds(blockCentre(view, unpackKey(key)))} << frame;
    }
    if (frames != 0 && !table.isEmpty(block)) table.mark(key, frames);
  }
};

/// How a batch's samples get their weights.
enum class Weights : uint8_t { kFull, kByConfidence, kBySensor };

/// One thread's column of 8 voxels, with a batch's sums in registers.
template <Weights kWeights, bool kColored>
class ColumnUpdate {
  static constexpr bool kWeighted = kWeights != Weights::kFull;
  static constexpr bool kBySensor = kWeights == Weights::kBySensor;

 public:
  /// Finds the column's distances, and returns whether they make the frame see the block. For the
  /// sensor rule, `distances_` keeps the voxels' depths.
  __device__ bool measure(const DepthView& view, Int3 block, const BlockKernel& kernel) {
    const auto column = static_cast<int>(threadIdx.x);
    const Float3 base = blockOrigin(view, block) + columnOffset(view, column & 7, column >> 3);
    for (int z = 0; z < kBlockSide; ++z) {
      const Float3 point = base + sliceOffset(view, z);
      pixels_[z] = pixelOf(view, point);
      distances_[z] = point.z;
    }
    bool seen = false;
    if constexpr (kBySensor) {
      fetch(view.sensor.pixels, sensor_pixels_);
      for (int z = 0; z < kBlockSide; ++z)
        seen |= kernel.makesSeen(sensor_pixels_[z], distances_[z]) != 0;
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
    for (int z = 0; z < kBlockSide; ++z) {
      const Int3 voxel = voxelInBlock(z * kSliceVoxels + static_cast<int>(threadIdx.x));
      if (isClipped(view, block, voxel)) distances_[z] = kBySensor ? kBeyondAllDepths : kNoDistance;
    }
  }

  __device__ void addSamples(const DepthView& view, const BlockKernel& kernel) {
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
      if constexpr (kColored) {
        if (view.colors == nullptr || taken.takes_color == 0 || taken.weight == 0) continue;
        const Rgba color = __ldg(view.colors + pixels_[z]);
        if (isColor(color)) colors_[z].add(color, colorWeightOf(taken.weight));
      }
    }
  }

  [[nodiscard]] __device__ bool hasWeight() const {
    uint32_t any = 0;
    for (int z = 0; z < kBlockSide; ++z) any |= kWeighted ? weights_[z] : sums_[z];
    return any != 0;
  }

  __device__ void store(const BlockTable& table, size_t block, bool remove) const {
    for (int z = 0; z < kBlockSide; ++z) {
      const uint32_t weight = kWeighted ? weights_[z] : (sums_[z] & (kCountSpan - 1)) * kFullWeight;
      if (weight == 0) continue;
      const size_t at = block * kBlockVoxels + z * kSliceVoxels + threadIdx.x;
      const Voxel added =
          makeVoxel(kWeighted ? sums_[z] : (sums_[z] >> kCountBits) * kFullWeight, weight);
      // No other thread writes here. An atomic is used since, unlike a load, it is not waited for.
      atomicAdd(atomicWord(table.voxels + at), remove ? 0 - added : added);
      if constexpr (kColored) {
        if (colors_[z].weight == 0) continue;
        table.colors[at] = table.colors[at] + (remove ? -colors_[z] : colors_[z]);
      }
    }
  }

 private:
  /// With full weights, a word of `sums_` has the count of samples below their sum.
  static constexpr int kCountBits = 8;
  static constexpr int32_t kCountSpan = 1 << kCountBits;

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
  uint32_t weights_[kBlockSide]{};
  ColorVoxel colors_[kColored ? kBlockSide : 1]{};
};

/// The minimum of thread blocks per SM is the highest that causes no register spill.
constexpr int leastBlocksPerSm(Weights weights, bool colored) {
  if (weights == Weights::kFull) return colored ? 10 : 16;
  return colored ? 8 : 12;
}

/// A thread block of 64 takes one marked block after another, through all its frames.
template <typename Views, Weights kWeights, bool kColored>
__global__ void __launch_bounds__(kSliceVoxels, leastBlocksPerSm(kWeights, kColored))
    updateBlocks(const __grid_constant__ Views views, Pass pass, BlockTable table) {
  __shared__ uint32_t next_item;
  __shared__ uint32_t block;
  if (!table.fits(*table.counters)) return;
  const uint32_t items = table.counters->marked;
  for (uint32_t item = blockIdx.x; item < items; item = next_item) {
    Slot& slot = table.slots[table.marked_slots[item]];
    const Int3 offset = unpackKey(slot.key);
    ColumnUpdate<kWeights, kColored> update;
    for (uint64_t left = slot.frames; left != 0; left &= left - 1) {
      const DepthView& view = views[lowestBit(left)];
      // Only the sensor rule reads this, and the compiler drops it for the others.
      const BlockKernel kernel(view, offset);
      const bool seen =
          __syncthreads_or(update.measure(view, offset, kernel)) != 0 && !view.only_clears;
      if (seen == (pass == Pass::kCarve)) continue;
      if (view.clipped && mayBeClipped(view, offset)) update.clip(view, offset);
      update.addSamples(view, kernel);
    }
    const bool has_samples = __syncthreads_or(update.hasWeight()) != 0;
    if (threadIdx.x == 0) {
      slot.frames = 0;
      if (has_samples) block = table.blockOf(slot);
      next_item = gridDim.x + atomicAdd(&table.counters->claimed, 1);
    }
    __syncthreads();
    if (has_samples) update.store(table, block, pass == Pass::kRemove);
  }
}

template <typename Views, bool kColored>
auto updateKernel(const DepthView& view) {
  if (view.by_sensor) return updateBlocks<Views, Weights::kBySensor, kColored>;
  return view.weighted ? updateBlocks<Views, Weights::kByConfidence, kColored>
                       : updateBlocks<Views, Weights::kFull, kColored>;
}

/// `on_device` has the same views as `views`.
template <typename Views>
void launchKernels(std::span<const DepthView> views, const Views& on_device, Pass pass,
                   const DeviceBlocks& blocks, const Stream& stream) {
  const BlockTable table = blocks.table(pass);
  const DepthView& first = views.front();
  const auto frames = static_cast<unsigned>(views.size());
  int width = 0;
  int height = 0;
  bool colored = false;
  for (const DepthView& view : views) {
    width = std::max(width, view.width);
    height = std::max(height, view.height);
    colored |= view.colors != nullptr && pass != Pass::kCarve;
  }
  const auto tiles_of = [&](int columns, int rows) {
    return dim3(divideRoundingUp(width, columns), divideRoundingUp(height, rows), frames);
  };

  if (first.by_sensor)
    stream.launch(makeSensorPixels<Views>, tiles_of(kPackColumns, Views::kPackRows), kPackThreads,
                  on_device);
  if (widensThinThings(first))
    stream.launch(widenThinThings<Views>, tiles_of(kPackColumns, kPackStep), kPackThreads,
                  on_device);

  if (pass == Pass::kCarve) {
    stream.forEach(blocks.size(), MarkStoredInView<Views>{on_device, frames, table});
  } else if (seesFreeSpace(first)) {
    const dim3 tiles = tiles_of(FreeSlabs::kTileSide, FreeSlabs::kTileSide);
    stream.launch(markFreeSpace<Views>, {tiles.x * tiles.y, frames}, kSearchThreads, on_device,
                  table);
  } else {
    const dim3 tiles = tiles_of(kTileSide, kTileSide);
    const auto groups = static_cast<unsigned>(
        divideRoundingUp(tiles.x * tiles.y * Views::kTileThreads, kSearchThreads));
    stream.launch(markNearSurfaces<Views>, {groups, frames}, kSearchThreads, on_device, table);
  }

  const auto update =
      colored ? updateKernel<Views, true>(first) : updateKernel<Views, false>(first);
  stream.launch(update, stream.fullGrid(update, kSliceVoxels), kSliceVoxels, on_device, pass,
                table);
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
  return (view.on_device ? 0 : uploads) + (view.by_sensor ? word_image : 0);
}

DepthView stage(DepthView view, Staging& staging) {
  if (view.by_sensor) view.sensor.pixels = staging.room<SensorPixel>(pixelCount(view));
  if (view.on_device) return view;
  view.depth = staging.stage(view.depth, depthBytes(view));
  view.confidence = static_cast<const uint8_t*>(staging.stage(view.confidence, pixelCount(view)));
  view.colors = static_cast<const Rgba*>(
      staging.stage(view.colors, sizeof(Rgba) * pixelCount(view), Staging::Part::kColor));
  return view;
}

void launchBatch(std::span<const DepthView> views, const DepthView* device_views, Pass pass,
                 const DeviceBlocks& blocks, const Stream& stream) {
  if (views.size() == 1) return launchKernels(views, LoneView{views[0]}, pass, blocks, stream);
  launchKernels(views, BatchViews{device_views}, pass, blocks, stream);
}

}  // namespace tsdf::cuda
