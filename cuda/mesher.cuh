#pragma once

#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// Marching cubes on the device, with the bytes of the CPU's mesh. Null if the mesh is over
/// `host_bytes`, or does not fit within the GPU's limit. The result is valid until the blocks
/// change.
PendingMesh meshBlocks(const DeviceBlocks& blocks, BlockKey anchor, const MeshRule& rule,
                       size_t host_bytes, const Stream& stream);

}  // namespace tsdf::cuda
