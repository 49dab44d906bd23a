#pragma once

#include "backend/device_access.h"
#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// Counts and hashes the blocks where they lie, so that a digest needs no download.
void summarizeBlocks(const DeviceBlocks& blocks, BlockKey anchor, const LongHash& rule,
                     const Stream& stream, const SummaryTaker& take);

}  // namespace tsdf::cuda
