#pragma once

// Small streams that several parts of the core need.

#include <span>

#include "blocks/summary.h"

namespace tsdf {

/// The blocks in a chunk: enough to keep all threads busy, and no more, since readers hold several.
size_t chunkBlocks(bool colored);
/// What a stream may hold, if it is the sum of two.
inline size_t streamBytes() { return 6 * chunkBlocks(true) * blockBytes(true); }

/// Whether each has a packed key from that anchor, and so have its neighbours.
bool areWithinReach(std::span<const BlockView> blocks, BlockKey anchor);

/// Of sorted blocks that stay where they are.
std::unique_ptr<BlockStream> streamOfViews(std::vector<BlockView> blocks);

/// Only the voxels with their centres in the box.
BlockSource croppedTo(const Bounds& box, double voxel_size_m, BlockSource blocks);

}  // namespace tsdf
