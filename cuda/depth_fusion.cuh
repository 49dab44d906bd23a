#pragma once

#include <span>

#include "cuda/block_table.cuh"
#include "cuda/staging.cuh"
#include "rules/depth_rule.h"

namespace tsdf::cuda {

size_t stagedBytes(const DepthView& view);
/// The view with its pointers moved to the device.
DepthView stage(DepthView view, Staging& staging);

/// Whether launchBatch() fills `device_views` itself.
bool bringsOwnView(std::span<const DepthView> views, Pass pass);

/// Queues the kernels of a batch. `views` and `device_views` are the same, in both memories.
void launchBatch(std::span<const DepthView> views, DepthView* device_views, Pass pass,
                 const DeviceBlocks& blocks, const Stream& stream);

}  // namespace tsdf::cuda
