#pragma once

// Fusing depth frames one voxel at a time, with no search, batches, threads or SIMD. Both back ends
// must give its bits, so a new rule is written here and in rules/ first.

#include "support/scenes.h"

namespace tsdf {

BlockMap fuseByReference(std::span<const DepthFrame> frames, const VolumeSettings& settings);
/// The second pass of carving, over what fuseByReference() gave.
BlockMap carveByReference(BlockMap blocks, std::span<const DepthFrame> frames,
                          const VolumeSettings& settings);

/// Every block of a box around all that the view can reach, counted from the view's anchor.
std::vector<BlockKey> blocksInView(const DepthView& view);

}  // namespace tsdf
