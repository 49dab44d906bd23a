#include "blocks/stream_adapters.h"

#include "base/parallel.h"
#include "blocks/block_buffer.h"

namespace tsdf {
namespace {

BlockView cropBlock(const BlockView& block, const Bounds& box, double voxel_size_m,
                    BlockBuffer& buffer, size_t place) {
  Voxel* voxels = buffer.voxelsAt(place);
  ColorVoxel* colors = block.colors != nullptr ? buffer.colorsAt(place) : nullptr;
  for (int i = 0; i < kBlockVoxels; ++i) {
    const bool inside = box.holds(voxelCentre(block.key, voxelInBlock(i)) * voxel_size_m);
    voxels[i] = inside ? block.voxels[i] : 0;
    if (colors != nullptr) colors[i] = inside ? block.colors[i] : ColorVoxel{};
  }
  return {block.key, voxels, colors};
}

BlockChunk nextCropped(BlockStream& blocks, const Bounds& box, double voxel_size_m) {
  for (BlockChunk whole; !(whole = blocks.next()).blocks.empty(); whole = {}) {
    std::erase_if(whole.blocks, [&](const BlockView& block) {
      Bounds bounds;
      bounds.takeBlock(block.key, voxel_size_m);
      return !bounds.meets(box);
    });
    // The buffer has just this size, so that a reader of a few blocks holds no more than those.
    const auto buffer = std::make_shared<BlockBuffer>();
    buffer->resize(whole.blocks.size(), std::ranges::any_of(whole.blocks, &BlockView::colors));
    BlockChunk chunk{std::vector<BlockView>(whole.blocks.size()), buffer, buffer->bytes()};
    parallelFor(chunk.blocks.size(), 16, [&](size_t i) {
      chunk.blocks[i] = cropBlock(whole.blocks[i], box, voxel_size_m, *buffer, i);
    });
    std::erase_if(chunk.blocks, [](const BlockView& block) { return !hasWeight(block.voxels); });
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

std::unique_ptr<BlockStream> afterForgetting(const ForgetRule& rule, BlockKey anchor,
                                             std::unique_ptr<BlockStream> blocks) {
  return streamFrom([rule, anchor, all = std::move(blocks), buffers = BlockBuffers()]() mutable {
    for (BlockChunk whole; !(whole = all->next()).blocks.empty(); whole = {}) {
      const auto buffer =
          buffers.take(whole.blocks.size(), std::ranges::any_of(whole.blocks, &BlockView::colors));
      BlockChunk chunk{whole.blocks, buffer, buffer->bytes()};
      parallelFor(chunk.blocks.size(), 16, [&](size_t number) {
        BlockView& block = chunk.blocks[number];
        Voxel* voxels = buffer->voxelsAt(number);
        ColorVoxel* colors = block.colors != nullptr ? buffer->colorsAt(number) : nullptr;
        std::copy_n(block.voxels, kBlockVoxels, voxels);
        if (colors != nullptr) std::copy_n(block.colors, kBlockVoxels, colors);
        for (int i = 0; i < kBlockVoxels; ++i) rule.apply(block.key - anchor, i, voxels, colors);
        block = {block.key, voxels, colors};
      });
      std::erase_if(chunk.blocks, [](const BlockView& block) { return !hasWeight(block.voxels); });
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
