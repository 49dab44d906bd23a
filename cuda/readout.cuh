#pragma once

#include "backend/backend.h"
#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// Brings the blocks to the host in key order, a chunk at a time.
std::unique_ptr<BlockStream> downloadBlocks(const DeviceBlocks& blocks, BlockKey anchor,
                                            const Stream& stream);

/// Marching cubes on the device, with the bytes of the CPU's mesh.
PendingMesh meshBlocks(const DeviceBlocks& blocks, BlockKey anchor, const MeshRule& rule,
                       const Stream& stream);

}  // namespace tsdf::cuda
