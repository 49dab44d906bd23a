#pragma once

#include <memory>

#include "backend/distance_pages.h"
#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// Both arguments must outlive the result.
std::unique_ptr<DistancePages> makeDevicePages(DeviceBlocks& blocks, const Stream& stream);

}  // namespace tsdf::cuda
