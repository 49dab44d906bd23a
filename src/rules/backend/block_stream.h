#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "base/interface.h"
#include "rules/block.h"

namespace tsdf {

/// Some blocks of a stream, with what keeps their memory alive.
struct BlockChunk {
  std::vector<BlockView> blocks;
  std::shared_ptr<const void> owner;
  /// What the owner takes, if that may be more than the blocks do.
  size_t owner_bytes = 0;
};

/// A volume's blocks in key order, none of them empty, from memory or from a file alike.
class BlockStream : public Interface {
 public:
  /// The next blocks. There are none only at the end.
  virtual BlockChunk next() = 0;
};

/// Makes a stream of a function that returns the next chunk.
template <typename Next>
std::unique_ptr<BlockStream> streamFrom(Next function) {
  struct Stream final : BlockStream {
    explicit Stream(Next moved) : function(std::move(moved)) {}
    BlockChunk next() override { return function(); }
    Next function;
  };
  return std::make_unique<Stream>(std::move(function));
}

/// Keys in order, none of them twice.
using BlockKeys = std::vector<BlockKey>;

/// Each call starts a stream from the first block.
using BlockSource = std::function<std::unique_ptr<BlockStream>()>;

constexpr size_t blockBytes(bool colored) {
  return kBlockVoxels * (sizeof(Voxel) + (colored ? sizeof(ColorVoxel) : 0));
}

inline bool hasWeight(const Voxel* voxels) {
  return std::any_of(voxels, voxels + kBlockVoxels, [](Voxel voxel) { return voxel != 0; });
}

inline bool hasWeight(const ColorVoxel* colors) {
  return colors != nullptr &&
         std::any_of(colors, colors + kBlockVoxels,
                     [](const ColorVoxel& color) { return color.weight != 0; });
}

}  // namespace tsdf
