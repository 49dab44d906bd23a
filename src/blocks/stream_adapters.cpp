#include "blocks/stream_adapters.h"

#include "base/parallel.h"
#include "blocks/block_buffer.h"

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

class CroppedStream final : public BlockStream {
 public:
  CroppedStream(std::unique_ptr<BlockStream> blocks, const Bounds& box, double voxel_size_m)
      : blocks_(std::move(blocks)), box_(box), voxel_size_m_(voxel_size_m) {}

  BlockChunk next() override {
    for (BlockChunk whole; !(whole = blocks_->next()).blocks.empty(); whole = {}) {
      std::erase_if(whole.blocks, [&](const BlockView& block) {
        Bounds bounds;
        bounds.takeBlock(block.key, voxel_size_m_);
        return !bounds.meets(box_);
      });
      // Each buffer has just this size, so that a reader of a few blocks holds no more than those.
      const auto buffer = std::make_shared<BlockBuffer>();
      buffer->resize(whole.blocks.size(), std::ranges::any_of(whole.blocks, &BlockView::colors));
      BlockChunk chunk{std::vector<BlockView>(whole.blocks.size()), buffer};
      parallelFor(chunk.blocks.size(), 16,
                  [&](size_t i) { chunk.blocks[i] = crop(whole.blocks[i], *buffer, i); });
      std::erase_if(chunk.blocks, [](const BlockView& block) { return !hasWeight(block.voxels); });
      if (!chunk.blocks.empty()) return chunk;
    }
    return {};
  }

 private:
  BlockView crop(const BlockView& block, BlockBuffer& buffer, size_t place) const {
    Voxel* voxels = buffer.voxelsAt(place);
    ColorVoxel* colors = block.colors != nullptr ? buffer.colorsAt(place) : nullptr;
    for (int i = 0; i < kBlockVoxels; ++i) {
      const bool inside = box_.holds(voxelCentre(block.key, voxelInBlock(i)) * voxel_size_m_);
      voxels[i] = inside ? block.voxels[i] : 0;
      if (colors != nullptr) colors[i] = inside ? block.colors[i] : ColorVoxel{};
    }
    return {block.key, voxels, colors};
  }

  std::unique_ptr<BlockStream> blocks_;
  Bounds box_;
  double voxel_size_m_;
};

}  // namespace

size_t chunkBlocks(bool colored) {
  return (colored ? 128 : 256) * std::min<size_t>(threadCount(), 8);
}

std::unique_ptr<BlockStream> streamOfViews(std::vector<BlockView> blocks) {
  return std::make_unique<StreamOfViews>(std::move(blocks));
}

BlockSource croppedTo(const Bounds& box, double voxel_size_m, BlockSource blocks) {
  return [=, whole = std::move(blocks)] {
    return std::make_unique<CroppedStream>(whole(), box, voxel_size_m);
  };
}

}  // namespace tsdf
