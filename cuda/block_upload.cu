#include <algorithm>

#include "base/parallel.h"
#include "cuda/block_upload.cuh"
#include "rules/backend/block_stream.h"

namespace tsdf::cuda {

/// Blocks in pinned memory, which the device reads straight from.
struct BlockUpload::Chunk {
  static constexpr size_t kBlocks = 256;

  ColorVoxel colors[kBlocks][kBlockVoxels];
  Voxel voxels[kBlocks][kBlockVoxels];
  PackedKey keys[kBlocks];
  bool colored[kBlocks];
  unsigned count;
};

namespace {

using Chunk = BlockUpload::Chunk;

void fill(Chunk& chunk, std::span<const BlockView> blocks, BlockKey anchor) {
  chunk.count = static_cast<unsigned>(std::min(blocks.size(), Chunk::kBlocks));
  parallelFor(chunk.count, 16, [&](size_t i) {
    chunk.keys[i] = packKey(blocks[i].key - anchor);
    chunk.colored[i] = hasWeight(blocks[i].colors);
    std::copy_n(blocks[i].voxels, kBlockVoxels, chunk.voxels[i]);
    if (chunk.colored[i]) std::copy_n(blocks[i].colors, kBlockVoxels, chunk.colors[i]);
  });
}

struct MarkKey {
  const Chunk* chunk;
  BlockTable table;

  __device__ void operator()(size_t i) const { table.mark(chunk->keys[i], 1); }
};

/// Runs with a thread group for each block, and a thread for each voxel.
__global__ void addChunk(const Chunk* chunk, BlockTable table) {
  __shared__ uint32_t block;
  __shared__ bool colored;
  if (!table.fits(*table.counters)) return;
  if (threadIdx.x == 0) {
    Slot& slot = *table.insert(chunk->keys[blockIdx.x]);
    slot.frames = 0;
    block = table.blockOf(slot);
    colored = chunk->colored[blockIdx.x];
  }
  __syncthreads();
  const size_t at = size_t{block} * kBlockVoxels + threadIdx.x;
  table.voxels[at] += chunk->voxels[blockIdx.x][threadIdx.x];
  if (!colored) return;
  // A copy crosses the bus in one load, where a reference would take four.
  const ColorVoxel color = chunk->colors[blockIdx.x][threadIdx.x];
  table.colors[at] = table.colors[at] + color;
}

void launchChunk(const Chunk& chunk, DeviceBlocks& blocks, const Stream& stream) {
  if (std::count(chunk.colored, chunk.colored + chunk.count, true) > 0) blocks.addColorLayer();
  stream.forEach(chunk.count, MarkKey{&chunk, blocks.table()});
  stream.launch(addChunk, chunk.count, kBlockVoxels, &chunk, blocks.table());
  blocks.closeBatch();
}

}  // namespace

void BlockUpload::add(std::span<const BlockView> added, BlockKey anchor, DeviceBlocks& blocks,
                      const Stream& stream) {
  for (std::shared_ptr<Chunk>& chunk : chunks_) {
    if (!chunk) chunk = makePinned<Chunk>(1);
  }
  for (fill(*chunks_[0], added, anchor); !added.empty(); std::swap(chunks_[0], chunks_[1])) {
    launchChunk(*chunks_[0], blocks, stream);
    added = added.subspan(chunks_[0]->count);
    fill(*chunks_[1], added, anchor);
    while (!blocks.finishBatch()) launchChunk(*chunks_[0], blocks, stream);
  }
}

}  // namespace tsdf::cuda
