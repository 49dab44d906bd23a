#include "volume/blocks/stream_adapters.h"

#include "base/parallel.h"
#include "base/stopping.h"
#include "volume/blocks/block_buffer.h"

namespace tsdf {
namespace {

/// Copies the blocks to the buffer, calls `edit` on each copy, and leaves out those that it
/// empties.
BlockChunk editedCopy(std::vector<BlockView> blocks, BlockBuffers& buffers,
                      const std::function<void(BlockKey, Voxel*, ColorVoxel*)>& edit) {
  const auto buffer = buffers.take(blocks.size(), std::ranges::any_of(blocks, &BlockView::colors));
  parallelFor(blocks.size(), 16, [&](size_t i) {
    BlockView& block = blocks[i];
    Voxel* voxels = buffer->voxelsAt(i);
    ColorVoxel* colors = block.colors != nullptr ? buffer->colorsAt(i) : nullptr;
    std::copy_n(block.voxels, kBlockVoxels, voxels);
    if (colors != nullptr) std::copy_n(block.colors, kBlockVoxels, colors);
    edit(block.key, voxels, colors);
    block = {block.key, voxels, colors};
  });
  std::erase_if(blocks, [](const BlockView& block) { return !hasWeight(block.voxels); });
  return {std::move(blocks), buffer, buffer->bytes()};
}

BlockChunk nextCropped(BlockStream& blocks, const Bounds& box, double voxel_size_m) {
  const auto crop = [&](BlockKey key, Voxel* voxels, ColorVoxel* colors) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      if (box.holds(voxelCentre(key, voxelInBlock(i)) * voxel_size_m)) continue;
      voxels[i] = 0;
      if (colors != nullptr) colors[i] = {};
    }
  };
  for (BlockChunk whole; !(whole = blocks.next()).blocks.empty(); whole = {}) {
    std::erase_if(whole.blocks, [&](const BlockView& block) {
      Bounds bounds;
      bounds.takeBlock(block.key, voxel_size_m);
      return !bounds.meets(box);
    });
    // A new buffer has just this size, so that a reader of a few blocks holds no more than those.
    BlockBuffers fresh;
    BlockChunk chunk = editedCopy(whole.blocks, fresh, crop);
    if (!chunk.blocks.empty()) return chunk;
  }
  return {};
}

}  // namespace

size_t chunkBlocks(bool colored) {
  return (colored ? 128 : 256) * std::min<size_t>(threadCount(), 8);
}

std::unique_ptr<BlockStream> streamOfViews(std::vector<BlockView> blocks) {
  return streamFrom([all = std::move(blocks), done = size_t{0}]() mutable {
    const auto chunk = std::span(all).subspan(done, std::min(chunkBlocks(true), all.size() - done));
    done += chunk.size();
    return BlockChunk{{chunk.begin(), chunk.end()}, nullptr};
  });
}

std::unique_ptr<BlockStream> counted(std::unique_ptr<BlockStream> blocks, Counter count) {
  return streamFrom([all = std::move(blocks), tell = std::move(count)] {
    throwIfStopped();
    BlockChunk chunk = all->next();
    tell(chunk.blocks.size());
    return chunk;
  });
}

std::unique_ptr<BlockStream> afterForgetting(const ForgetRule& rule, BlockKey anchor,
                                             std::unique_ptr<BlockStream> blocks) {
  const auto forget = [rule, anchor](BlockKey key, Voxel* voxels, ColorVoxel* colors) {
    for (int i = 0; i < kBlockVoxels; ++i) rule.apply(key - anchor, i, voxels, colors);
  };
  return streamFrom([forget, all = std::move(blocks), buffers = BlockBuffers()]() mutable {
    for (BlockChunk whole; !(whole = all->next()).blocks.empty(); whole = {}) {
      BlockChunk chunk = editedCopy(whole.blocks, buffers, forget);
      if (!chunk.blocks.empty()) return chunk;
    }
    return BlockChunk{};
  });
}

BlockSource croppedTo(const Bounds& box, double voxel_size_m, BlockSource blocks) {
  return [=, source = std::move(blocks)] {
    return streamFrom([=, whole = source()] { return nextCropped(*whole, box, voxel_size_m); });
  };
}

}  // namespace tsdf
