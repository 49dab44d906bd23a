#pragma once

// Streams that are made from blocks or from other streams, and the size of their chunks.

#include <span>

#include "base/observer.h"
#include "rules/live/forgetting.h"
#include "volume/blocks/summary.h"

namespace tsdf {

/// The blocks in a chunk: enough to keep all threads busy, and no more, since readers hold several.
size_t chunkBlocks(bool colored);
/// The most memory that a stream holds, even if it is the sum of two.
inline size_t streamBytes() { return 6 * chunkBlocks(true) * blockBytes(true); }

/// Streams sorted blocks without copying them.
std::unique_ptr<BlockStream> streamOfViews(std::vector<BlockView> blocks);

/// Tells `count` of the blocks as they pass, and ends at a request to stop.
std::unique_ptr<BlockStream> counted(std::unique_ptr<BlockStream> blocks, Counter count);

/// What the rule leaves of the blocks. Its box is counted from `anchor`.
std::unique_ptr<BlockStream> afterForgetting(const ForgetRule& rule, BlockKey anchor,
                                             std::unique_ptr<BlockStream> blocks);

/// Keeps only the voxels with their centres in the box.
BlockSource croppedTo(const Bounds& box, double voxel_size_m, BlockSource blocks);

}  // namespace tsdf
