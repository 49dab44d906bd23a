#pragma once

#include "cuda/block_table.cuh"
#include "rules/sampling.h"

namespace tsdf::cuda {

/// What is inside a DeviceView.
struct DeviceField {
  SampleGrid grid;
  BlockTable table;
};
static_assert(sizeof(DeviceField) <= sizeof(DeviceView));

}  // namespace tsdf::cuda
