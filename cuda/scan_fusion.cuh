#pragma once

#include <span>

#include "cuda/block_table.cuh"
#include "cuda/staging.cuh"
#include "rules/depth_rule.h"
#include "rules/scans/scan_rule.h"

namespace tsdf::cuda {

size_t stagedBytes(const ScanView& view);
/// The view with its pointers moved to the device.
ScanView stage(ScanView view, Staging& staging);

/// Queues the kernels of a batch. `views` and `device_views` are the same, in both memories.
void launchBatch(std::span<const ScanView> views, const ScanView* device_views, Pass pass,
                 const DeviceBlocks& blocks, const Stream& stream);

}  // namespace tsdf::cuda
