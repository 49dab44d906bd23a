#pragma once

#include "rules/backend/backend.h"
#include "volume/blocks/spill.h"

namespace tsdf {

/// Sums blocks in host memory, and passes on to `next` those that do not fit.
std::shared_ptr<Spill> makeHostSpill(FreeBytesRule free_bytes, std::shared_ptr<Spill> next);

/// The sum of a back end's blocks and of those that it spilled. `spill` and `keys` may be null.
std::unique_ptr<BlockStream> blocksWithSpill(Backend& backend, BlockKey anchor, const Spill* spill,
                                             const BlockKeys* keys);

}  // namespace tsdf
