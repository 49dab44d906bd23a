// The one file that includes CUB, which is slow to compile.

#include <cub/device/device_merge_sort.cuh>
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

struct SaturatingSum {
  static constexpr uint64_t kMost = 0xFFFFFFFF;

  __device__ SliceCounts operator()(SliceCounts a, SliceCounts b) const {
    return {static_cast<uint32_t>(lesser(uint64_t{a.vertices} + b.vertices, uint64_t{kMost})),
            static_cast<uint32_t>(lesser(uint64_t{a.triangles} + b.triangles, uint64_t{kMost}))};
  }
};

struct IsLess {
  __device__ bool operator()(PackedKey a, PackedKey b) const { return a < b; }
};

}  // namespace

DeviceArray<BlockView> sortedViews(const DeviceBlocks& blocks, BlockKey anchor,
                                   const Stream& stream, uint32_t first) {
  const uint32_t count = blocks.size() - first;
  if (count == 0) return {};
  const BlockTable table = blocks.table();
  const DeviceArray<PackedKey> keys(count, stream);
  // A radix sort would take a pass for each byte of a key, however few the keys are.
  runCub(stream, [&](void* scratch, size_t& bytes) {
    return cub::DeviceMergeSort::SortKeysCopy(scratch, bytes, table.block_keys + first, keys.data(),
                                              count, IsLess{}, stream.get());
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

void makeRunningTotals(const DeviceArray<SliceCounts>& counts, const Stream& stream) {
  runCub(stream, [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, counts.data(), counts.data(),
                                          SaturatingSum{}, SliceCounts{},
                                          static_cast<int>(counts.size()), stream.get());
  });
}

}  // namespace tsdf::cuda
