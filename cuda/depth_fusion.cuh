#pragma once

#include <span>

#include "cuda/block_table.cuh"
#include "cuda/staging.cuh"
#include "rules/depth_rule.h"

namespace tsdf::cuda {

size_t stagedBytes(const DepthView& view);
/// The view with its pointers moved to the device.
DepthView stage(DepthView view, Staging& staging);

/// Queues the kernels of a batch. `device_views` are a copy of `views`, unless there is only one.
void launchBatch(std::span<const DepthView> views, const DepthView* device_views, Pass pass,
                 const DeviceBlocks& blocks, const Stream& stream);

}  // namespace tsdf::cuda
