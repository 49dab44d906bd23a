#pragma once

#include "base/array.h"
#include "rules/backend/block_stream.h"

namespace tsdf {

/// Uninitialised memory for the blocks of a chunk.
struct BlockBuffer {
  Array<Voxel> voxels;
  Array<ColorVoxel> colors;

  void resize(size_t blocks, bool colored) {
    voxels.clear();
    colors.clear();
    voxels.resize(blocks * kBlockVoxels);
    colors.resize(colored ? blocks * kBlockVoxels : 0);
  }

  /// A buffer takes whole pages, and one that is used again is as large as it ever was.
  [[nodiscard]] size_t bytes() const { return arrayBytes(voxels) + arrayBytes(colors); }
  [[nodiscard]] Voxel* voxelsAt(size_t block) { return &voxels[block * kBlockVoxels]; }
  [[nodiscard]] ColorVoxel* colorsAt(size_t block) { return &colors[block * kBlockVoxels]; }
};

/// Gives a stream its buffers, and uses again those that the reader has let go of: fresh memory
/// costs more than filling it.
class BlockBuffers {
 public:
  std::shared_ptr<BlockBuffer> take(size_t blocks, bool colored) {
    auto unused = std::ranges::find_if(buffers_, [](const auto& b) { return b.use_count() == 1; });
    auto buffer =
        unused != buffers_.end() ? *unused : buffers_.emplace_back(std::make_shared<BlockBuffer>());
    buffer->resize(blocks, colored);
    return buffer;
  }

 private:
  std::vector<std::shared_ptr<BlockBuffer>> buffers_;
};

}  // namespace tsdf
