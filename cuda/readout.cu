// The one file that includes CUB, which is slow to compile.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "cuda/readout.cuh"

namespace tsdf::cuda {
namespace {

/// CUB's functions are called twice: first to learn how much scratch memory they need.
template <typename Algorithm>
void runCub(const Stream& stream, const Algorithm& algorithm) {
  size_t bytes = 0;
  check(algorithm(nullptr, bytes), "sizing scratch memory");
  const DeviceArray<std::byte> scratch(bytes, stream);
  check(algorithm(scratch.data(), bytes), "sorting or summing");
}

struct ViewOfSortedKey {
  BlockTable table;
  BlockKey anchor;
  const PackedKey* keys;
  BlockView* views;

  __device__ void operator()(size_t i) const {
    const int64_t block = table.find(keys[i]);
    views[i] = {anchor + unpackKey(keys[i]), nullptr, nullptr};
    if (block < 0) return;
    views[i].voxels = table.voxels + block * kBlockVoxels;
    if (table.colors != nullptr) views[i].colors = table.colors + block * kBlockVoxels;
  }
};

DeviceArray<BlockView> sortedViews(const DeviceBlocks& blocks, BlockKey anchor,
                                   const Stream& stream, uint32_t first = 0) {
  const uint32_t count = blocks.size() - first;
  if (count == 0) return {};
  const BlockTable table = blocks.table();
  const DeviceArray<PackedKey> keys(count, stream);
  runCub(stream, [&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, table.block_keys + first, keys.data(),
                                          count, 0, 63, stream.get());
  });
  DeviceArray<BlockView> views(count, stream);
  stream.forEach(count, ViewOfSortedKey{table, anchor, keys.data(), views.data()});
  return views;
}

/// A chunk of blocks in pinned memory, which the device writes straight into.
struct HostChunk {
  static constexpr size_t kBlocks = 512;

  Voxel voxels[kBlocks][kBlockVoxels];
  BlockKey keys[kBlocks];
  /// The colours are allocated only for a volume that has any.
  ColorVoxel colors[kBlocks][kBlockVoxels];
};

struct CopyVoxel {
  const BlockView* views;
  HostChunk* chunk;

  __device__ void operator()(size_t i) const {
    const size_t block = i / kBlockVoxels;
    const size_t voxel = i % kBlockVoxels;
    const BlockView& view = views[block];
    chunk->voxels[block][voxel] = view.voxels != nullptr ? view.voxels[voxel] : 0;
    if (view.colors != nullptr) chunk->colors[block][voxel] = view.colors[voxel];
    if (voxel == 0) chunk->keys[block] = view.key;
  }
};

class Download final : public BlockStream {
 public:
  Download(DeviceArray<BlockView> views, bool colored, Stream stream)
      : stream_(std::move(stream)), views_(std::move(views)), colored_(colored) {}

  BlockChunk next() override {
    stream_.activate();
    BlockChunk chunk;
    while (chunk.blocks.empty() && done_ < views_.size()) {
      const size_t count = std::min(HostChunk::kBlocks, views_.size() - done_);
      const std::shared_ptr<HostChunk> host = unusedBuffer();
      stream_.forEach(count * kBlockVoxels, CopyVoxel{views_.data() + done_, host.get()});
      stream_.wait();
      done_ += count;
      for (size_t i = 0; i < count; ++i) {
        // A block that was asked for by its key may not be there.
        if (!hasWeight(host->voxels[i])) continue;
        chunk.blocks.push_back(
            {host->keys[i], host->voxels[i], colored_ ? host->colors[i] : nullptr});
      }
      chunk.owner = host;
    }
    return chunk;
  }

 private:
  /// Pinning is slow, so buffers that the reader has let go of are used again.
  std::shared_ptr<HostChunk> unusedBuffer() {
    for (const auto& buffer : buffers_) {
      if (buffer.use_count() == 1) return buffer;
    }
    const size_t bytes = colored_ ? sizeof(HostChunk) : offsetof(HostChunk, colors);
    return buffers_.emplace_back(std::static_pointer_cast<HostChunk>(allocatePinned(bytes)));
  }

  Stream stream_;
  DeviceArray<BlockView> views_;
  bool colored_;
  size_t done_ = 0;
  std::vector<std::shared_ptr<HostChunk>> buffers_;
};

__device__ const CubeCases kCubeCases = makeCubeCases();

enum class Step : uint8_t { kNeighbors, kSigns, kCubes, kEdges };

template <Step kStep>
struct RunStep {
  MarchingCubes steps;

  __device__ void operator()(size_t item) const {
    const auto i = static_cast<int>(item);
    if (kStep == Step::kNeighbors) steps.findNeighbors(i);
    if (kStep == Step::kSigns) steps.findSigns(i);
    if (kStep == Step::kCubes) steps.findCubes(i);
    if (kStep == Step::kEdges) steps.findEdges(i);
  }
};

struct WriteSlice {
  MarchingCubes steps;
  Vertex* vertices;
  Triangle* triangles;

  __device__ void operator()(size_t slice) const {
    steps.writeVertices(static_cast<int>(slice), vertices + steps.counts[slice].vertices);
    steps.writeTriangles(static_cast<int>(slice), triangles + steps.counts[slice].triangles);
  }
};

/// The sum stops at the largest 32-bit value, so that an overflow shows in the total.
struct SaturatingSum {
  static constexpr uint64_t kMost = 0xFFFFFFFF;

  __device__ SliceCounts operator()(SliceCounts a, SliceCounts b) const {
    return {static_cast<uint32_t>(lesser(uint64_t{a.vertices} + b.vertices, uint64_t{kMost})),
            static_cast<uint32_t>(lesser(uint64_t{a.triangles} + b.triangles, uint64_t{kMost}))};
  }
};

}  // namespace

std::unique_ptr<BlockStream> downloadBlocks(const DeviceBlocks& blocks, BlockKey anchor,
                                            const Stream& stream, uint32_t first) {
  return std::make_unique<Download>(sortedViews(blocks, anchor, stream, first),
                                    blocks.table().colors != nullptr, stream);
}

std::unique_ptr<BlockStream> downloadBlocks(const DeviceBlocks& blocks, BlockKey anchor,
                                            const Stream& stream, const BlockKeys& keys) {
  std::vector<PackedKey> packed;
  for (const BlockKey key : keys) {
    if (isWithinReach(key, anchor)) packed.push_back(packKey(key - anchor));
  }
  const auto device_keys = DeviceArray<PackedKey>::copyOf(packed, stream);
  const DeviceArray<BlockView> views(packed.size(), stream);
  stream.forEach(packed.size(),
                 ViewOfSortedKey{blocks.table(), anchor, device_keys.data(), views.data()});
  return std::make_unique<Download>(views, blocks.table().colors != nullptr, stream);
}

PendingMesh meshBlocks(const DeviceBlocks& blocks, BlockKey anchor, const MeshRule& rule,
                       size_t host_bytes, const Stream& stream) {
  const size_t work_bytes = size_t{blocks.size()} * kMeshWorkBytesPerBlock;
  if (work_bytes > blocks.spareBytes()) return nullptr;
  const DeviceArray<BlockView> views = sortedViews(blocks, anchor, stream);
  const size_t slices = views.size() * kBlockSide;
  const DeviceArray<Neighbors> neighbors(views.size(), stream);
  const DeviceArray<SliceSigns> signs(slices, stream);
  const DeviceArray<uint64_t> cubes(slices, stream);
  const DeviceArray<SliceEdges> edges(slices, stream);
  const auto counts = DeviceArray<SliceCounts>::zeros(slices + 1, stream);
  void* cases = nullptr;
  check(cudaGetSymbolAddress(&cases, kCubeCases), "meshing");
  const MarchingCubes steps{static_cast<const CubeCases*>(cases),
                            views.data(),
                            static_cast<int32_t>(views.size()),
                            rule.min_weight,
                            rule.voxel_size_m,
                            neighbors.data(),
                            signs.data(),
                            cubes.data(),
                            edges.data(),
                            counts.data()};

  stream.forEach(views.size(), RunStep<Step::kNeighbors>{steps});
  stream.forEach(slices, RunStep<Step::kSigns>{steps});
  stream.forEach(slices, RunStep<Step::kCubes>{steps});
  stream.forEach(slices, RunStep<Step::kEdges>{steps});
  runCub(stream, [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, counts.data(), counts.data(),
                                          SaturatingSum{}, SliceCounts{},
                                          static_cast<int>(counts.size()), stream.get());
  });
  SliceCounts total{};
  stream.copy(&total, counts.data() + slices, sizeof total);
  stream.wait();
  requireIndexable(std::max(total.vertices, total.triangles));
  const size_t bytes = meshBytes(total.vertices, total.triangles);
  if (bytes > std::min(host_bytes, blocks.spareBytes() - work_bytes)) return nullptr;

  const DeviceArray<Vertex> vertices(total.vertices, stream);
  const DeviceArray<Triangle> triangles(total.triangles, stream);
  stream.forEach(slices, WriteSlice{steps, vertices.data(), triangles.data()});
  stream.wait();
  return [=] {
    stream.activate();
    return Mesh{vertices.toHost<Array<Vertex>>(vertices.size(), stream),
                triangles.toHost<Array<Triangle>>(triangles.size(), stream)};
  };
}

}  // namespace tsdf::cuda
