#include "cuda/scan_fusion.cuh"

#include <algorithm>

#include "cuda/found_blocks.cuh"
#include "cuda/scan_normals.cuh"
#include "cuda/team.cuh"
#include "rules/scans/bridge_samples.h"

namespace tsdf::cuda {
namespace {

/// Remembers the last block looked up: a surfel's voxels come in runs.
class BlockCursor {
 public:
  /// True if the voxel is in another block than the last one.
  __device__ bool moveTo(Int3 voxel) {
    const PackedKey before = key_;
    key_ = packKey(blockOf(voxel));
    return key_ != before;
  }

  /// The voxel's place in the pool, or a negative number.
  __device__ int64_t placeOf(Int3 voxel, const BlockTable& table) {
    if (moveTo(voxel)) block_ = table.find(key_);
    return block_ * kBlockVoxels + indexInBlock(voxel);
  }

 private:
  PackedKey key_ = kNoKey;
  int64_t block_ = -1;
};

constexpr int kSampleThreads = 128;

/// As SerialSampler, but with a team of threads.
template <int kLanes>
struct TeamSampler {
  Team<kLanes> team{};

  template <typename Visit>
  __device__ void overPlane(const ScanView& view, const Surfel& surfel, Visit visit) const {
    const StridedPatch<kLanes> patch(view, surfel, team.lane);
#pragma unroll 8
    for (int i = 0; i < patch.kVoxels; ++i) {
      if (patch.weights[i] != 0)
        visit(patch.first + patch.stepTo(team.lane + i * kLanes), patch.samples[i],
              patch.weights[i]);
    }
  }

  template <typename Visit>
  __device__ void alongRay(const ScanView& view, const Surfel& surfel, Visit visit) const {
    if (team.lane == 0) forEachRaySample(view, surfel, visit);
  }

  template <typename Visit>
  __device__ void overRows(Int3 first, Int3 last, Visit visit) const {
    team.overBox({first.y, first.z, 0}, {last.y, last.z, 0}, [&](Int3 row) {
      visit(row.x, row.y);
      return true;
    });
  }
};

/// Calls `visit(voxel, sample, weight, color)` for the thread's share of all samples. A team takes
/// a bridge or a surfel. The bridges come first, since some of them take long.
template <int kLanes, typename Visit>
__device__ void forOwnSamples(const Surfels& surfels, const RangeImages& images, Visit visit) {
  const TeamSampler<kLanes> sampler;
  const uint32_t bridges = images.bridge_count != nullptr ? *images.bridge_count : 0;
  const uint32_t items = bridges + *surfels.count;
  const uint32_t teams = gridDim.x * (kSampleThreads / kLanes);
  uint32_t item = (blockIdx.x * kSampleThreads + threadIdx.x) / kLanes;
  for (; item < bridges; item += teams) {
    const auto [a, b, c] = images.bridgeAt(item).corners;
    const ScanView& view = surfels.views[surfels.items[a].scan];
    const Bridge bridge(view, surfels.items[a].surfel, surfels.items[b].surfel,
                        surfels.items[c].surfel);
    bridge.forEachSample(
        view,
        [&](Int3 voxel, int32_t sample, int32_t weight) {
          visit(voxel, sample, weight, bridge.hasColor() ? bridge.colorAt(voxel) : 0);
        },
        sampler);
  }
  for (; item < items; item += teams) {
    const ScanSurfel own = surfels.items[item - bridges];
    forEachSample(
        surfels.views[own.scan], own.surfel,
        [&](Int3 voxel, int32_t sample, int32_t weight) {
          visit(voxel, sample, weight, own.surfel.color);
        },
        sampler);
  }
}

template <int kLanes>
__global__ void __launch_bounds__(kSampleThreads)
    markSampled(Surfels surfels, RangeImages images, const __grid_constant__ BlockTable table) {
  __shared__ FoundBlocks found;
  found.clear();
  awaitEarlierKernel();
  BlockCursor cursor;
  bool fits = true;
  forOwnSamples<kLanes>(surfels, images,
                        [&](Int3 voxel, int32_t /*sample*/, int32_t /*weight*/, Rgba /*color*/) {
                          if (fits && cursor.moveTo(voxel))
                            fits = found.add(blockOf(voxel), 1, table);
                        });
  found.markAll(1, table);
}

struct MarkFree {
  BlockTable table;

  __device__ void operator()(const ScanView& view, const ScanSurfel& item,
                             uint32_t /*number*/) const {
    BlockCursor cursor;
    bool fits = table.counters->table_full == 0;
    forEachFreeVoxel(view, item.surfel, [&](Int3 voxel) {
      if (fits && cursor.moveTo(voxel)) fits = table.mark(packKey(blockOf(voxel)), 1);
    });
  }
};

__global__ void allocateMarked(BlockTable table) {
  awaitEarlierKernel();
  if (!table.fits(*table.counters)) return;
  for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < table.counters->marked;
       i += gridDim.x * blockDim.x) {
    Slot& slot = table.slots[table.marked_slots[i]];
    table.blockOf(slot);
    slot.frames = 0;
  }
}

template <int kLanes>
__global__ void __launch_bounds__(kSampleThreads)
    addSamples(Surfels surfels, RangeImages images, BlockTable table) {
  awaitEarlierKernel();
  if (!table.fits(*table.counters)) return;
  BlockCursor cursor;
  forOwnSamples<kLanes>(
      surfels, images, [&](Int3 voxel, int32_t sample, int32_t weight, Rgba rgba) {
        const int64_t at = cursor.placeOf(voxel, table);
        if (at < 0) return;
        const Voxel added = makeVoxel(int64_t{sample} * weight, weight);
        atomicAdd(atomicWord(table.voxels + at), table.removes ? 0 - added : added);
        if (!isColor(rgba)) return;
        ColorVoxel color{};
        color.add(rgba, table.removes ? 0 - colorWeightOf(weight) : colorWeightOf(weight));
        atomicAdd(&table.colors[at].red, color.red);
        atomicAdd(&table.colors[at].green, color.green);
        atomicAdd(&table.colors[at].blue, color.blue);
        atomicAdd(&table.colors[at].weight, color.weight);
      });
}

template <int kLanes>
void addSurfaces(const Surfels& surfels, const RangeImages& images, bool free_space,
                 const BlockTable& table, const Stream& stream) {
  // The count of bridges is known only on the device. There are seldom more than surfels.
  const auto groups =
      static_cast<unsigned>(divideRoundingUp(2 * surfels.capacity * kLanes, kSampleThreads));
  const auto run = [&](auto kernel) {
    stream.launchEarly(kernel, groups, kSampleThreads, surfels, images, table);
  };
  run(markSampled<kLanes>);
  if (free_space) forEachSurfel(surfels, stream, MarkFree{table});
  stream.launchEarly(allocateMarked, 256, 128, table);
  run(addSamples<kLanes>);
}

struct MarkCrossed {
  BlockTable table;
  uint64_t* slices;
  uint32_t wanted_scan;

  __device__ void operator()(const ScanView& view, const ScanSurfel& item,
                             uint32_t /*number*/) const {
    if (item.scan != wanted_scan) return;
    BlockCursor cursor;
    forEachFreeVoxel(view, item.surfel, [&](Int3 voxel) {
      const int64_t at = cursor.placeOf(voxel, table);
      if (at < 0) return;
      // Most rays find the bit set, and a load is far cheaper than an atomic.
      const uint64_t bit = uint64_t{1} << at % kSliceVoxels;
      if ((slices[at / kSliceVoxels] & bit) == 0)
        atomicOr(atomicWord(slices + at / kSliceVoxels), bit);
    });
  }
};

struct ShieldSurfels {
  BlockTable table;
  uint64_t* slices;
  uint32_t wanted_scan;

  __device__ void operator()(const ScanView& view, const ScanSurfel& item,
                             uint32_t /*number*/) const {
    if (item.scan != wanted_scan) return;
    forEachShieldedBlock(view, item.surfel,
                         [&](BlockKey key, int first_z, int last_z, uint64_t voxels) {
                           const int64_t block = table.find(packKey(key));
                           for (int z = first_z; z <= last_z && block >= 0; ++z)
                             atomicAnd(atomicWord(slices + block * kBlockSide + z), ~voxels);
                         });
  }
};

struct AddFreeSpaceAndReset {
  BlockTable table;
  uint64_t* slices;
  Pass pass;

  __device__ void operator()(size_t slice) const {
    uint64_t left = slices[slice];
    if (left == 0 || !table.fits(*table.counters)) return;
    slices[slice] = 0;
    if (pass == Pass::kCarve && table.isEmpty(slice / kBlockSide)) return;
    table.block_batches[slice / kBlockSide] = table.batch;
    for (; left != 0; left &= left - 1) {
      atomicAdd(atomicWord(table.voxels + slice * kSliceVoxels + lowestBit(left)),
                pass == Pass::kRemove ? 0 - Voxel{kFreeSpace} : Voxel{kFreeSpace});
    }
  }
};

}  // namespace

size_t stagedBytes(const ScanView& view) {
  // Frames on the device count too: that bounds the points in a batch, and with them its tables.
  const size_t vectors = Staging::padded(sizeof(Float3) * view.count);
  // The tables are some 25 times as large as the points, so the range image counts by that share.
  const size_t for_image = view.bridges ? Staging::padded(kRangeImageBytes / 25) : 0;
  return for_image + vectors + (view.normals != nullptr ? vectors : 0) +
         (view.colors != nullptr ? Staging::padded(sizeof(Rgba) * view.count) : 0);
}

ScanView stage(ScanView view, Staging& staging) {
  if (view.on_device) return view;
  view.points_m =
      static_cast<const Float3*>(staging.stage(view.points_m, sizeof(Float3) * view.count));
  view.normals =
      static_cast<const Float3*>(staging.stage(view.normals, sizeof(Float3) * view.count));
  view.colors = static_cast<const Rgba*>(
      staging.stage(view.colors, sizeof(Rgba) * view.count, Staging::Part::kColor));
  return view;
}

void launchBatch(std::span<const ScanView> views, const ScanView* device_views, Pass pass,
                 const DeviceBlocks& blocks, const Stream& stream) {
  const BlockTable table = blocks.table(pass);
  const bool carving = pass == Pass::kCarve;
  const ScanView& first = views.front();
  Scratch scratch(stream);
  const SurfelMaker maker(views, device_views, scratch);
  const Surfels& surfels = maker.surfels();
  const BridgeFinder bridges(views, surfels, scratch);
  const NormalFinder normals(views, surfels, carving, scratch);
  scratch.clearZeros();
  maker.run(stream);
  bridges.run(stream);
  normals.run(bridges.images(), stream);
  if (!carving) {
    // One thread walks a ray.
    const auto add = first.along_rays ? addSurfaces<1> : addSurfaces<8>;
    add(surfels, bridges.images(), first.free_space, table, stream);
    if (!first.free_space) return;
  }
  // Only the device knows how many blocks this batch has made.
  const size_t most_blocks = size_t{blocks.size()} + (pass == Pass::kAdd ? table.free_blocks : 0);
  const auto crossed = DeviceArray<uint64_t>::zeros(most_blocks * kBlockSide, stream);
  for (uint32_t scan = 0; scan < views.size(); ++scan) {
    forEachSurfel(surfels, stream, MarkCrossed{table, crossed.data(), scan});
    forEachSurfel(surfels, stream, ShieldSurfels{table, crossed.data(), scan});
    stream.forEach(crossed.size(), AddFreeSpaceAndReset{table, crossed.data(), pass});
  }
}

}  // namespace tsdf::cuda
