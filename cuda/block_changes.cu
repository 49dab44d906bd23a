// The part of DeviceBlocks that lists the blocks that have changed, and forgets.

#include "cuda/block_table.cuh"

namespace tsdf::cuda {
namespace {

constexpr unsigned kChangeThreads = 128;

/// Keys that a kernel writes straight to the host, so that one wait brings them all.
struct KeyList {
  PackedKey* host_words;  ///< The count, and then the keys.
  uint32_t* counts;       ///< The keys so far, and the groups that are done. Both start at 0.

  __device__ void add(PackedKey key) const { host_words[1 + atomicAdd(counts, 1)] = key; }

  /// All threads of all groups call this last.
  __device__ void close() const {
    __syncthreads();
    if (threadIdx.x != 0) return;
    __threadfence();
    if (atomicInc(counts + 1, gridDim.x - 1) == gridDim.x - 1)
      host_words[0] = atomicExch(counts, 0);
  }
};

__global__ void listChanged(BlockTable table, uint32_t blocks, uint64_t first_batch,
                            KeyList changed) {
  const uint32_t block = blockIdx.x * kChangeThreads + threadIdx.x;
  if (block < blocks && table.block_batches[block] >= first_batch)
    changed.add(table.block_keys[block]);
  changed.close();
}

/// A group takes one block after another.
__global__ void forgetBlocks(BlockTable table, uint32_t blocks, uint64_t first_batch,
                             const __grid_constant__ ForgetRule rule, KeyList emptied) {
  for (size_t block = blockIdx.x; block < blocks; block += gridDim.x) {
    const BlockKey key = unpackKey(table.block_keys[block]);
    if (table.block_batches[block] < first_batch || rule.spares(key)) continue;
    Voxel* voxels = table.voxels + block * kBlockVoxels;
    ColorVoxel* colors = table.colors != nullptr ? table.colors + block * kBlockVoxels : nullptr;
    bool has_changed = false;
    bool has_weight = false;
    for (auto i = static_cast<int>(threadIdx.x); i < kBlockVoxels; i += kChangeThreads) {
      has_changed |= rule.apply(key, i, voxels, colors);
      has_weight |= voxels[i] != 0;
    }
    if (__syncthreads_or(has_changed) != 0 && threadIdx.x == 0)
      table.block_batches[block] = table.batch;
    if (__syncthreads_or(has_weight) == 0 && threadIdx.x == 0) emptied.add(table.block_keys[block]);
  }
  emptied.close();
}

}  // namespace

template <typename Launch>
std::vector<PackedKey> DeviceBlocks::listKeys(const Launch& launch) {
  if (size_ == 0) return {};
  if (list_counts_.size() == 0) list_counts_ = DeviceArray<uint32_t>::zeros(2, stream_);
  PackedKey* words = listed_keys_.reserve(size_t{size_} + 1);
  launch(KeyList{words, list_counts_.data()});
  stream_.wait();
  return {words + 1, words + 1 + words[0]};
}

std::vector<PackedKey> DeviceBlocks::changedSince(uint64_t batch) {
  return listKeys([&](const KeyList& list) {
    stream_.launch(listChanged, static_cast<unsigned>(divideRoundingUp(size_, kChangeThreads)),
                   kChangeThreads, table(), size_, batch, list);
  });
}

std::vector<PackedKey> DeviceBlocks::forget(const ForgetRule& rule, uint64_t first_batch) {
  return listKeys([&](const KeyList& list) {
    stream_.launch(forgetBlocks, std::min(size_, stream_.fullGrid(forgetBlocks, kChangeThreads)),
                   kChangeThreads, table(), size_, first_batch, rule, list);
    ++batch_;
  });
}

}  // namespace tsdf::cuda
