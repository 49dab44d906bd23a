#pragma once

#include "backend/device_access.h"
#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// The stream's device must be current. Both arguments must outlive the result.
std::unique_ptr<DeviceAccess> makeDeviceAccess(const DeviceBlocks& blocks, const Stream& stream);

}  // namespace tsdf::cuda
