#pragma once

#include "cuda/block_table.cuh"
#include "rules/backend/backend.h"

namespace tsdf::cuda {

/// The blocks in key order, without the pool's `first`.
DeviceArray<BlockView> sortedViews(const DeviceBlocks& blocks, BlockKey anchor,
                                   const Stream& stream, uint32_t first = 0);

/// Brings the blocks to the host in key order, a chunk at a time. It leaves out the pool's `first`
/// blocks.
std::unique_ptr<BlockStream> downloadBlocks(const DeviceBlocks& blocks, BlockKey anchor,
                                            const Stream& stream, uint32_t first = 0);
/// The same for the blocks that have those keys.
std::unique_ptr<BlockStream> downloadBlocks(const DeviceBlocks& blocks, BlockKey anchor,
                                            const Stream& stream, const BlockKeys& keys);

/// Replaces each count by the sum of those before it. The sums stop at the largest 32-bit value, so
/// that an overflow shows in the last.
void makeRunningTotals(const DeviceArray<SliceCounts>& counts, const Stream& stream);

}  // namespace tsdf::cuda
