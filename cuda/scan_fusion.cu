#include "cuda/bridges.cuh"
#include "cuda/scan_fusion.cuh"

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

struct MarkBlocks {
  BlockTable table;

  __device__ void operator()(const ScanView& view, uint32_t /*scan*/, const Surfel& surfel) const {
    BlockCursor cursor;
    bool fits = table.counters->table_full == 0;
    const auto mark = [&](Int3 voxel) {
      if (fits && cursor.moveTo(voxel)) fits = table.mark(packKey(blockOf(voxel)), 1);
    };
    forEachSample(view, surfel,
                  [&](Int3 voxel, int32_t /*sample*/, int32_t /*weight*/) { mark(voxel); });
    if (view.free_space) forEachFreeVoxel(view, surfel, mark);
  }

  __device__ void operator()(const ScanView& view, const Bridge& bridge) const {
    BlockCursor cursor;
    bool fits = table.counters->table_full == 0;
    bridge.forEachSample(view, [&](Int3 voxel, int32_t /*sample*/, int32_t /*weight*/) {
      if (fits && cursor.moveTo(voxel)) fits = table.mark(packKey(blockOf(voxel)), 1);
    });
  }
};

__global__ void allocateMarked(BlockTable table) {
  if (!table.fits(*table.counters)) return;
  for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < table.counters->marked;
       i += gridDim.x * blockDim.x) {
    Slot& slot = table.slots[table.marked_slots[i]];
    table.blockOf(slot);
    slot.frames = 0;
  }
}

struct AddSamples {
  BlockTable table;
  bool remove;

  __device__ void operator()(const ScanView& view, uint32_t /*scan*/, const Surfel& surfel) const {
    if (!table.fits(*table.counters)) return;
    BlockCursor cursor;
    forEachSample(view, surfel, [&](Int3 voxel, int32_t sample, int32_t weight) {
      add(cursor.placeOf(voxel, table), sample, weight, surfel.color);
    });
  }

  __device__ void operator()(const ScanView& view, const Bridge& bridge) const {
    if (!table.fits(*table.counters)) return;
    BlockCursor cursor;
    bridge.forEachSample(view, [&](Int3 voxel, int32_t sample, int32_t weight) {
      add(cursor.placeOf(voxel, table), sample, weight,
          bridge.hasColor() ? bridge.colorAt(voxel) : 0);
    });
  }

  __device__ void add(int64_t at, int32_t sample, int32_t weight, Rgba rgba) const {
    if (at < 0) return;
    const Voxel added = makeVoxel(int64_t{sample} * weight, weight);
    atomicAdd(atomicWord(table.voxels + at), remove ? 0 - added : added);
    if (!isColor(rgba)) return;
    ColorVoxel color{};
    color.add(rgba, remove ? 0 - colorWeightOf(weight) : colorWeightOf(weight));
    atomicAdd(&table.colors[at].red, color.red);
    atomicAdd(&table.colors[at].green, color.green);
    atomicAdd(&table.colors[at].blue, color.blue);
    atomicAdd(&table.colors[at].weight, color.weight);
  }
};

struct MarkCrossed {
  BlockTable table;
  uint64_t* slices;
  uint32_t wanted_scan;

  __device__ void operator()(const ScanView& view, uint32_t scan, const Surfel& surfel) const {
    if (scan != wanted_scan) return;
    BlockCursor cursor;
    forEachFreeVoxel(view, surfel, [&](Int3 voxel) {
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

  __device__ void operator()(const ScanView& view, uint32_t scan, const Surfel& surfel) const {
    if (scan != wanted_scan) return;
    forEachShieldedBlock(view, surfel, [&](BlockKey key, int first_z, int last_z, uint64_t voxels) {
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
  const DeviceSurfels surfels = makeSurfels(views, device_views, pass == Pass::kCarve, stream);
  if (pass != Pass::kCarve) {
    forEachSurfel(surfels, device_views, stream, MarkBlocks{table});
    forEachBridge(surfels, device_views, stream, MarkBlocks{table});
    stream.launch(allocateMarked, 256, 128, table);
    forEachSurfel(surfels, device_views, stream, AddSamples{table, pass == Pass::kRemove});
    forEachBridge(surfels, device_views, stream, AddSamples{table, pass == Pass::kRemove});
    if (!views.front().free_space) return;
  }
  // Only the device knows how many blocks this batch has made.
  const size_t most_blocks = size_t{blocks.size()} + (pass == Pass::kAdd ? table.free_blocks : 0);
  const auto crossed = DeviceArray<uint64_t>::zeros(most_blocks * kBlockSide, stream);
  for (uint32_t scan = 0; scan < views.size(); ++scan) {
    forEachSurfel(surfels, device_views, stream, MarkCrossed{table, crossed.data(), scan});
    forEachSurfel(surfels, device_views, stream, ShieldSurfels{table, crossed.data(), scan});
    stream.forEach(crossed.size(), AddFreeSpaceAndReset{table, crossed.data(), pass});
  }
}

}  // namespace tsdf::cuda
