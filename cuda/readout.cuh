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

/// Marching cubes on the device, with the bytes of the CPU's mesh. Null if the mesh is over
/// `host_bytes`, or does not fit within the GPU's limit. The result is valid until the blocks
/// change.
PendingMesh meshBlocks(const DeviceBlocks& blocks, BlockKey anchor, const MeshRule& rule,
                       size_t host_bytes, const Stream& stream);

}  // namespace tsdf::cuda
