#pragma once

#include <memory>

#include "cuda/block_table.cuh"
#include "rules/backend/distance_pages.h"

namespace tsdf::cuda {

/// Both arguments must outlive the result.
std::unique_ptr<DistancePages> makeDevicePages(DeviceBlocks& blocks, const Stream& stream);

}  // namespace tsdf::cuda
