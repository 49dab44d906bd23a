#pragma once

#include <array>

#include "rules/backend/block_stream.h"

namespace tsdf {

/// The blocks of two volumes at one key. A side that has none there has null voxels.
struct BlockPair {
  BlockView a;
  BlockView b;
};

/// Walks two streams side by side.
class BlockPairs {
 public:
  BlockPairs(std::unique_ptr<BlockStream> a, std::unique_ptr<BlockStream> b)
      : sides_{{{std::move(a), {}}, {std::move(b), {}}}} {}

  /// The next pairs in key order, valid until the next call. There are none only at the end.
  std::vector<BlockPair> next(size_t most);

 private:
  struct Side {
    std::unique_ptr<BlockStream> stream;
    BlockChunk chunk;
    size_t done = 0;
    bool ended = false;

    [[nodiscard]] bool needsChunk() const { return !ended && done == chunk.blocks.size(); }
  };

  std::array<Side, 2> sides_;
};

}  // namespace tsdf
