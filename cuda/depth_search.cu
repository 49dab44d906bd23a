// Marks the blocks that depth frames may see. Reading the images makes their SensorPixels too.

#include "cuda/depth_batch.cuh"
#include "cuda/depth_patch.cuh"
#include "cuda/found_blocks.cuh"
#include "cuda/team.cuh"
#include "rules/block_search.h"

namespace tsdf::cuda {
namespace {

constexpr int kTileSide = 8;

/// The third index of a grid is the frame.
__device__ uint64_t bitOfFrame() { return uint64_t{1} << blockIdx.z; }

/// The team's threads take the blocks of the tile's box in turn.
template <typename SearchTeam>
__device__ void searchTile(const DepthView& view, const DepthTile& tile, const BlockTable& table,
                           FoundBlocks& found) {
  const TileBlocks blocks(view, tile);
  SearchTeam().overBox(blocks.first(), blocks.last(), [&](Int3 block) {
    return !blocks.mayHold(view, block) || found.add(block, bitOfFrame(), table);
  });
}

/// A lone frame's kernel lasts as long as its slowest patch, so its patches are half as large.
template <typename Views>
constexpr int kPatchRows = std::is_same_v<Views, LoneView> ? 16 : 32;

/// A thread's share of one of a patch's tiles: some evenly spaced pixels of a column.
template <int kRows>
struct TileShare {
  static constexpr int kPixels = kRows * kPatchColumns / kPatchThreads;
  static constexpr int kRowStep = kTileSide / kPixels;
  using Threads = Team<kTileSide * kRowStep>;

  __device__ static int leftOf(int tile) { return tile * kTileSide % kPatchColumns; }
  __device__ static int topOf(int tile) { return tile * kTileSide / kPatchColumns * kTileSide; }

  Threads team{};
  int tile = static_cast<int>(threadIdx.x) / Threads::kLanes;
  int x = leftOf(tile) + team.lane % kTileSide;
  int first_y = topOf(tile) + team.lane / kTileSide;
};

/// The surfaces in a patch's tiles, in shared memory. A tile on an outline has several, so they are
/// listed first and then shared out evenly.
template <int kRows>
class TileSurfaces {
  using Share = TileShare<kRows>;
  /// There are teams for two surfaces in each tile.
  using SearchTeam = Team<Share::Threads::kLanes / 2>;

 public:
  __device__ void clear() {
    if (threadIdx.x == 0) count_ = 0;
  }

  /// Peels the tile's surfaces off, the nearest first. `depths` are 0 for no reading.
  __device__ void list(const DepthView& view, const Share& share, float* depths, float slant) {
    constexpr float kNone = 3e38F;
    const float span = longestSpan(view);
    const float least_slant = share.team.least(slant);
    for (int i = 0; i < Share::kPixels; ++i) depths[i] = depths[i] > 0 ? depths[i] : kNone;
    while (true) {
      float nearest = kNone;
      for (int i = 0; i < Share::kPixels; ++i) nearest = fminf(nearest, depths[i]);
      nearest = share.team.least(nearest);
      if (nearest == kNone) return;
      float farthest = nearest;
      for (int i = 0; i < Share::kPixels; ++i) {
        if (depths[i] > nearest + span) continue;
        farthest = fmaxf(farthest, depths[i]);
        depths[i] = kNone;
      }
      farthest = share.team.most(farthest);
      if (share.team.lane != 0) continue;
      surfaces_[atomicAdd(&count_, 1)] = {nearest, farthest, static_cast<uint8_t>(least_slant),
                                          static_cast<uint8_t>(share.tile)};
    }
  }

  __device__ void search(const DepthView& view, const BlockTable& table, FoundBlocks& found) const {
    __syncthreads();
    for (unsigned i = threadIdx.x / SearchTeam::kLanes; i < count_;
         i += kPatchThreads / SearchTeam::kLanes) {
      const auto [nearest, farthest, least_slant, tile] = surfaces_[i];
      const int left = DepthPatch<kRows>::left() + Share::leftOf(tile);
      const int top = DepthPatch<kRows>::top() + Share::topOf(tile);
      const DepthTile readings{left, top, left + kTileSide, top + kTileSide, nearest, farthest};
      searchTile<SearchTeam>(view, bandAround(view, readings, least_slant), table, found);
    }
  }

 private:
  struct Surface {
    float nearest;
    float farthest;
    uint8_t least_slant;
    uint8_t tile;
  };

  Surface surfaces_[kRows * kPatchColumns];
  unsigned count_;
};

template <typename Views>
__global__ void __launch_bounds__(kPatchThreads) packPatch(const __grid_constant__ Views views) {
  using Share = TileShare<kPatchRows<Views>>;
  __shared__ DepthPatch<kPatchRows<Views>> patch;
  awaitEarlierKernel();
  const DepthView& view = views.shared(blockIdx.z);
  patch.fetch(view);
  const Share share;
  SensorPixel pixels[Share::kPixels];
  patch.template pack<Share::kPixels, Share::kRowStep>(view, share.x, share.first_y, pixels);
}

/// More thread blocks on an SM hide the waits for the table. Turing has room for only 1,024
/// threads.
#if __CUDA_ARCH__ >= 800
constexpr int kPatchesPerSm = 5;
#else
constexpr int kPatchesPerSm = 4;
#endif

template <typename Views>
__global__ void __launch_bounds__(kPatchThreads, kPatchesPerSm)
    packAndSearchPatch(const __grid_constant__ Views views,
                       const __grid_constant__ BlockTable table) {
  using Share = TileShare<kPatchRows<Views>>;
  __shared__ DepthPatch<kPatchRows<Views>> patch;
  __shared__ TileSurfaces<kPatchRows<Views>> surfaces;
  __shared__ FoundBlocks found;
  surfaces.clear();
  found.clear();
  awaitEarlierKernel();
  const DepthView& view = views.shared(blockIdx.z);
  patch.fetch(view);

  const Share share;
  float depths[Share::kPixels];
  float least_slant = kUnitSlant;
  if (view.by_sensor) {
    SensorPixel pixels[Share::kPixels];
    patch.template pack<Share::kPixels, Share::kRowStep>(view, share.x, share.first_y, pixels);
    for (int i = 0; i < Share::kPixels; ++i) {
      depths[i] = pixels[i] != 0 ? depthOf(pixels[i]) : 0.0F;
      if (pixels[i] != 0) least_slant = fminf(least_slant, slantOf(pixels[i]));
    }
  } else {
    for (int i = 0; i < Share::kPixels; ++i)
      depths[i] = patch.at(share.x, share.first_y + i * Share::kRowStep);
  }
  surfaces.list(view, share, depths, least_slant);
  surfaces.search(view, table, found);
  found.markAll(bitOfFrame(), table);
}

constexpr int kFreeSpaceThreads = 256;

/// A thread block takes one tile. It finds the farthest reading, and shares out the slabs up to
/// there.
template <typename Views>
__global__ void __launch_bounds__(kFreeSpaceThreads, 4)
    searchFreeTile(const __grid_constant__ Views views, const __grid_constant__ BlockTable table) {
  constexpr int kSide = FreeSlabs::kTileSide;
  using SearchTeam = Team<8>;
  __shared__ FoundBlocks found;
  __shared__ int farthest_bits;
  if (threadIdx.x == 0) farthest_bits = 0;
  found.clear();
  awaitEarlierKernel();

  const DepthView& view = views.shared(blockIdx.z);
  const auto thread = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(blockIdx.x) * kSide;
  const int top = static_cast<int>(blockIdx.y) * kSide;
  float farthest = 0;
  for (int i = thread; i < kSide * kSide; i += kFreeSpaceThreads) {
    const int column = left + i % kSide;
    const int row = top + i / kSide;
    if (column >= view.width || row >= view.height) continue;
    if (!view.by_sensor) {
      farthest = fmaxf(farthest, depthInSamplesAt(view, column, row));
    } else if (const SensorPixel pixel = view.sensor.pixels[row * view.width + column]) {
      farthest = fmaxf(farthest, depthOf(pixel));
    }
  }
  // Positive floats sort as their bits do.
  atomicMax(&farthest_bits, __float_as_int(farthest));
  __syncthreads();
  if (farthest_bits == 0) return;

  const FreeSlabs slabs(view, left, top, __int_as_float(farthest_bits));
  for (int slab = thread / SearchTeam::kLanes; slab < slabs.count();
       slab += kFreeSpaceThreads / SearchTeam::kLanes)
    searchTile<SearchTeam>(view, slabs[slab], table, found);
  found.markAll(bitOfFrame(), table);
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

}  // namespace

void markNearSurfaces(const DepthBatch& batch) {
  batch.withViews([&]<typename Views>(const Views& views) {
    batch.stream.launchEarly(packAndSearchPatch<Views>,
                             batch.tiles(kPatchColumns, kPatchRows<Views>), kPatchThreads, views,
                             batch.table);
  });
}

void makeSensorPixels(const DepthBatch& batch) {
  batch.withViews([&]<typename Views>(const Views& views) {
    batch.stream.launchEarly(packPatch<Views>, batch.tiles(kPatchColumns, kPatchRows<Views>),
                             kPatchThreads, views);
  });
}

void markFreeSpace(const DepthBatch& batch) {
  batch.withViews([&]<typename Views>(const Views& views) {
    batch.stream.launchEarly(searchFreeTile<Views>,
                             batch.tiles(FreeSlabs::kTileSide, FreeSlabs::kTileSide),
                             kFreeSpaceThreads, views, batch.table);
  });
}

void markStoredInView(const DepthBatch& batch, uint32_t stored_blocks) {
  batch.withViews([&]<typename Views>(const Views& views) {
    const auto frames = static_cast<unsigned>(batch.views.size());
    batch.stream.forEach(stored_blocks, MarkStoredInView<Views>{views, frames, batch.table});
  });
}

}  // namespace tsdf::cuda
