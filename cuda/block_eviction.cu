// The part of DeviceBlocks that evicts blocks to keep within its limit, and erases them.

#include "cuda/readout.cuh"
#include "rules/backend/eviction.h"

namespace tsdf::cuda {
namespace {

/// A block also has slots in the table, and a place in a download.
constexpr size_t kBytesBesideBlock = 384;

/// Batches count from 1, so 0 marks a block as older than all that are to stay.
struct MarkErased {
  BlockTable table;
  const PackedKey* keys;

  __device__ void operator()(size_t i) const {
    const int64_t block = table.find(keys[i]);
    if (block >= 0) table.block_batches[block] = 0;
  }
};

struct Swap {
  uint32_t a;
  uint32_t b;
};

struct SwapVoxel {
  const Swap* swaps;
  BlockTable table;

  template <typename T>
  __device__ static void exchange(T* values, size_t a, size_t b) {
    const T held = values[a];
    values[a] = values[b];
    values[b] = held;
  }

  __device__ void operator()(size_t i) const {
    const size_t a = swaps[i / kBlockVoxels].a;
    const size_t b = swaps[i / kBlockVoxels].b;
    const size_t voxel = i % kBlockVoxels;
    exchange(table.voxels, a * kBlockVoxels + voxel, b * kBlockVoxels + voxel);
    if (table.colors != nullptr)
      exchange(table.colors, a * kBlockVoxels + voxel, b * kBlockVoxels + voxel);
    if (voxel != 0) return;
    exchange(table.block_keys, a, b);
    exchange(table.block_batches, a, b);
  }
};

}  // namespace

void DeviceBlocks::limit(BackendLimit limit) {
  limit_ = std::move(limit);
  limit_bytes_ = SIZE_MAX;
  measureLimit();
}

void DeviceBlocks::measureLimit() {
  if (!limit_.free_bytes) return;
  const size_t held_bytes = capacity() * blockBytes(!colors_.empty());
  limit_bytes_ = std::min(limit_.free_bytes(0), (held_bytes + stream_.freeBytes()) / 8 * 7);
}

void DeviceBlocks::erase(std::span<const PackedKey> keys) {
  const auto device_keys = DeviceArray<PackedKey>::copyOf(keys, stream_);
  stream_.forEach(keys.size(), MarkErased{table(), device_keys.data()});
  keepFirst(moveToFront(block_batches_.toHost(size_, stream_), 1), size_);
}

size_t DeviceBlocks::mostBlocks(bool colored) const {
  // Some of the limit is set aside for the frames of three batches, and for making surfels.
  const size_t rest = std::clamp(limit_bytes_ / 4, std::min(limit_bytes_ / 8 * 3, size_t{48} << 20),
                                 size_t{3} << 30);
  return (limit_bytes_ - rest) / (blockBytes(colored) + kBytesBesideBlock);
}

size_t DeviceBlocks::spareBytes() const {
  const bool colored = !colors_.empty();
  const size_t most = mostBlocks(colored);
  return (most - std::min(most, capacity())) * blockBytes(colored);
}

size_t DeviceBlocks::reserve(size_t blocks) {
  blocks = std::min(blocks, mostBlocks(false));
  clear();
  if (blocks > capacity()) replacePool(blocks, false);
  return blocks;
}

void DeviceBlocks::addColorLayer() {
  if (!colors_.empty()) return;
  measureLimit();
  if (capacity() <= mostBlocks(true)) {
    growPool(capacity(), true);
    return;
  }
  spillAllBut(0);
  replacePool(std::max<size_t>(mostBlocks(true), 1), true);
}

void DeviceBlocks::makeRoom(const Counters& batch, size_t* frames) {
  const bool colored = !colors_.empty();
  measureLimit();
  const size_t most = std::max(mostBlocks(colored), capacity());
  // A batch that fills most of the pool would leave nothing of the one before.
  const bool overfull = batch.marked > most || (batch.table_full != 0 && slots_.size() > 2 * most);
  if (frames != nullptr && *frames > 1 && (overfull || batch.marked > most / 2)) {
    *frames = (*frames + 1) / 2;
    return;
  }
  if (overfull) {
    throw ResourceError(Message("one frame needs at least ", countText(batch.marked, "block"),
                                ", and the GPU has memory for ", groupedText(most),
                                ". Use larger voxels, a larger {gpu-memory}, or {backend cpu}."));
  }
  if (batch.table_full != 0) rebuildTable(4 * slots_.size());
  const size_t needed = size_t{size_} + batch.wanted_blocks;
  if (needed <= capacity()) return;
  if (capacity() < most) {
    // Each step runs a batch again, so a small pool doubles. A large one leaves little unused.
    const size_t spare = std::max(std::min<size_t>(needed, 1 << 16), needed / 32);
    growPool(std::min(needed + spare, most), colored);
  } else {
    spillAllBut(capacity() - batch.marked);
  }
}

void DeviceBlocks::spillAllBut(size_t most_kept) {
  const std::vector<uint32_t> batches = block_batches_.toHost(size_, stream_);
  BlocksByBatch counts;
  for (const uint32_t batch : batches) ++counts[batch];
  const uint32_t kept = moveToFront(batches, firstBatchToKeep(counts, most_kept));
  rebuildTable(slots_.size());
  limit_.spill(*downloadBlocks(*this, limit_.anchor, stream_, kept));
  keepFirst(kept, size_);
}

uint32_t DeviceBlocks::moveToFront(const std::vector<uint32_t>& batches, uint64_t first_batch) {
  const auto is_kept = [&](uint32_t batch) { return batch >= first_batch; };
  const auto kept = static_cast<uint32_t>(std::count_if(batches.begin(), batches.end(), is_kept));

  std::vector<Swap> swaps;
  for (uint32_t front = 0, back = kept; front < kept; ++front) {
    if (is_kept(batches[front])) continue;
    while (!is_kept(batches[back])) ++back;
    swaps.push_back({front, back++});
  }
  const auto device_swaps = DeviceArray<Swap>::copyOf(swaps, stream_);
  stream_.forEach(swaps.size() * kBlockVoxels, SwapVoxel{device_swaps.data(), table()});
  return kept;
}

void DeviceBlocks::replacePool(size_t blocks, bool colored) {
  voxels_.release();
  colors_.release();
  slots_ = {};
  stream_.trim();
  growPool(blocks, colored);
  rebuildTable(slotsFor(blocks));
}

}  // namespace tsdf::cuda
