#pragma once

#include "cuda/block_table.cuh"
#include "rules/backend/device_access.h"

namespace tsdf::cuda {

/// The stream's device must be current. Both arguments must outlive the result.
std::unique_ptr<DeviceAccess> makeDeviceAccess(const DeviceBlocks& blocks, const Stream& stream);

}  // namespace tsdf::cuda
