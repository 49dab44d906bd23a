#pragma once

#include "cuda/block_table.cuh"
#include "rules/backend/device_access.h"

namespace tsdf::cuda {

/// Counts and hashes the blocks where they lie, so that a digest needs no download.
void summarizeBlocks(const DeviceBlocks& blocks, BlockKey anchor, const LongHash& rule,
                     const Stream& stream, const SummaryTaker& take);

}  // namespace tsdf::cuda
