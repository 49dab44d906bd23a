#include "core/block_streams.h"

#include "base/parallel.h"
#include "core/block_buffer.h"

namespace tsdf {
namespace {

class StreamOfViews final : public BlockStream {
 public:
  explicit StreamOfViews(std::vector<BlockView> blocks) : blocks_(std::move(blocks)) {}

  BlockChunk next() override {
    const auto begin = blocks_.begin() + static_cast<ptrdiff_t>(done_);
    done_ = std::min(done_ + chunkBlocks(true), blocks_.size());
    return {{begin, blocks_.begin() + static_cast<ptrdiff_t>(done_)}, nullptr};
  }

 private:
  std::vector<BlockView> blocks_;
  size_t done_ = 0;
};

class FilteredStream final : public BlockStream {
 public:
  FilteredStream(std::unique_ptr<BlockStream> blocks, std::function<bool(BlockKey)> is_wanted)
      : blocks_(std::move(blocks)), is_wanted_(std::move(is_wanted)) {}

  BlockChunk next() override {
    for (BlockChunk chunk; !(chunk = blocks_->next()).blocks.empty(); chunk = {}) {
      std::erase_if(chunk.blocks, [&](const BlockView& block) { return !is_wanted_(block.key); });
      if (chunk.blocks.empty()) continue;
      // A copy, so that holding a few blocks does not keep the memory of all the others.
      return chunk.owner ? copyOf(std::move(chunk.blocks)) : chunk;
    }
    return {};
  }

 private:
  static BlockChunk copyOf(std::vector<BlockView> blocks) {
    const auto buffer = std::make_shared<BlockBuffer>();
    buffer->resize(blocks.size(), std::ranges::any_of(blocks, &BlockView::colors));
    for (size_t i = 0; i < blocks.size(); ++i) {
      BlockView& block = blocks[i];
      block.voxels = std::copy_n(block.voxels, kBlockVoxels, buffer->voxelsAt(i)) - kBlockVoxels;
      if (block.colors != nullptr)
        block.colors = std::copy_n(block.colors, kBlockVoxels, buffer->colorsAt(i)) - kBlockVoxels;
    }
    return {std::move(blocks), buffer};
  }

  std::unique_ptr<BlockStream> blocks_;
  std::function<bool(BlockKey)> is_wanted_;
};

}  // namespace

size_t chunkBlocks(bool colored) {
  return (colored ? 128 : 256) * std::min<size_t>(threadCount(), 8);
}

bool areWithinReach(std::span<const BlockView> blocks, BlockKey anchor) {
  return std::ranges::all_of(blocks, [anchor](const BlockView& block) {
    const Double3 offset = block.key.as<double>() - anchor.as<double>();
    return std::max({std::fabs(offset.x), std::fabs(offset.y), std::fabs(offset.z)}) + 2 <
           kKeyReach;
  });
}

std::unique_ptr<BlockStream> streamOfViews(std::vector<BlockView> blocks) {
  return std::make_unique<StreamOfViews>(std::move(blocks));
}

std::unique_ptr<BlockStream> blocksWhere(std::unique_ptr<BlockStream> blocks,
                                         std::function<bool(BlockKey)> is_wanted) {
  return std::make_unique<FilteredStream>(std::move(blocks), std::move(is_wanted));
}

}  // namespace tsdf
