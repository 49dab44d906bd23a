#pragma once

#include "backend/backend.h"
#include "blocks/spill.h"

namespace tsdf {

/// Adds what it takes in host memory, and passes on to `next` what it has no room for.
std::shared_ptr<Spill> makeHostSpill(FreeBytesRule room, std::shared_ptr<Spill> next);

/// The sum of a back end's blocks and of those that it spilled. `spill` may be null.
std::unique_ptr<BlockStream> blocksWithSpill(Backend& backend, BlockKey anchor, const Spill* spill);

}  // namespace tsdf
