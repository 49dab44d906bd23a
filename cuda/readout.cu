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
    return buffers_.emplace_back(std::static_pointer_cast<HostChunk>(stream_.borrowPinned(bytes)));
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

/// A mesh is written and brought to the host in pieces of this many slices.
constexpr size_t kPieceSlices = size_t{1} << 19;

/// Writes a slice of the piece that starts at `first_slice`.
struct WriteSlice {
  MarchingCubes steps;
  size_t first_slice;
  Vertex* vertices;
  Triangle* triangles;

  __device__ void operator()(size_t i) const {
    const auto slice = static_cast<int>(first_slice + i);
    const SliceCounts start = steps.counts[first_slice];
    steps.writeVertices(slice, vertices + (steps.counts[slice].vertices - start.vertices));
    steps.writeTriangles(slice, triangles + (steps.counts[slice].triangles - start.triangles));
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

class DeviceMesher {
 public:
  /// Finds and numbers all vertices and triangles.
  DeviceMesher(DeviceArray<BlockView> views, const MeshRule& rule, const Stream& stream)
      : stream_(stream), views_(std::move(views)) {
    void* cases = nullptr;
    check(cudaGetSymbolAddress(&cases, kCubeCases), "meshing");
    steps_ = {static_cast<const CubeCases*>(cases),
              views_.data(),
              static_cast<int32_t>(views_.size()),
              rule,
              neighbors_.data(),
              signs_.data(),
              cubes_.data(),
              edges_.data(),
              counts_.data()};
    stream.forEach(views_.size(), RunStep<Step::kNeighbors>{steps_});
    stream.forEach(slices_, RunStep<Step::kSigns>{steps_});
    stream.forEach(slices_, RunStep<Step::kCubes>{steps_});
    stream.forEach(slices_, RunStep<Step::kEdges>{steps_});
    runCub(stream, [&](void* scratch, size_t& bytes) {
      return cub::DeviceScan::ExclusiveScan(scratch, bytes, counts_.data(), counts_.data(),
                                            SaturatingSum{}, SliceCounts{},
                                            static_cast<int>(counts_.size()), stream.get());
    });
    for (size_t first = 0; first < slices_; first += kPieceSlices) {
      const SliceCounts start = starts_.back();
      SliceCounts& end = starts_.emplace_back();
      stream.copy(&end, counts_.data() + std::min(first + kPieceSlices, slices_), sizeof end);
      stream.wait();
      largest_piece_ = {std::max(largest_piece_.vertices, end.vertices - start.vertices),
                        std::max(largest_piece_.triangles, end.triangles - start.triangles)};
    }
    requireIndexable(std::max(starts_.back().vertices, starts_.back().triangles));
  }

  [[nodiscard]] size_t hostBytes() const {
    return meshBytes(starts_.back().vertices, starts_.back().triangles);
  }
  [[nodiscard]] size_t pieceBytes() const {
    return meshBytes(largest_piece_.vertices, largest_piece_.triangles);
  }

  void writeFirstPiece() {
    vertices_.reserve(largest_piece_.vertices, stream_);
    triangles_.reserve(largest_piece_.triangles, stream_);
    writePiece(0);
    stream_.wait();
  }

  /// Call it once, after writeFirstPiece().
  Mesh download() {
    stream_.activate();
    Mesh mesh{Array<Vertex>(starts_.back().vertices), Array<Triangle>(starts_.back().triangles)};
    for (size_t piece = 0; piece + 1 < starts_.size(); ++piece) {
      if (piece > 0) writePiece(piece);
      const SliceCounts start = starts_[piece];
      const SliceCounts end = starts_[piece + 1];
      stream_.download(mesh.vertices.data() + start.vertices, vertices_.data(),
                       (end.vertices - start.vertices) * sizeof(Vertex));
      stream_.download(mesh.triangles.data() + start.triangles, triangles_.data(),
                       (end.triangles - start.triangles) * sizeof(Triangle));
    }
    return mesh;
  }

 private:
  void writePiece(size_t piece) const {
    const size_t first = piece * kPieceSlices;
    stream_.forEach(std::min(kPieceSlices, slices_ - first),
                    WriteSlice{steps_, first, vertices_.data(), triangles_.data()});
  }

  Stream stream_;
  DeviceArray<BlockView> views_;
  size_t slices_ = views_.size() * kBlockSide;
  DeviceArray<Neighbors> neighbors_{views_.size(), stream_};
  DeviceArray<SliceSigns> signs_{slices_, stream_};
  DeviceArray<uint64_t> cubes_{slices_, stream_};
  DeviceArray<SliceEdges> edges_{slices_, stream_};
  DeviceArray<SliceCounts> counts_ = DeviceArray<SliceCounts>::zeros(slices_ + 1, stream_);
  MarchingCubes steps_{};
  /// The counts before each piece, and then the totals.
  std::vector<SliceCounts> starts_{SliceCounts{}};
  SliceCounts largest_piece_{};
  DeviceArray<Vertex> vertices_;
  DeviceArray<Triangle> triangles_;
};

}  // namespace

DeviceArray<BlockView> sortedViews(const DeviceBlocks& blocks, BlockKey anchor,
                                   const Stream& stream, uint32_t first) {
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
  const auto mesher =
      std::make_shared<DeviceMesher>(sortedViews(blocks, anchor, stream), rule, stream);
  if (mesher->hostBytes() > host_bytes || mesher->pieceBytes() > blocks.spareBytes() - work_bytes)
    return nullptr;
  mesher->writeFirstPiece();
  return [mesher] { return mesher->download(); };
}

}  // namespace tsdf::cuda
