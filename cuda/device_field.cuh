#pragma once

#include "cuda/block_table.cuh"
#include "rules/sampling.h"

namespace tsdf::cuda {

/// What is inside a DeviceView.
struct DeviceField {
  SampleGrid grid;
  BlockTable table;

  [[nodiscard]] __device__ const Voxel* voxelsOf(PackedKey key) const {
    const int64_t block = table.find(key);
    return block >= 0 ? table.voxels + block * kBlockVoxels : nullptr;
  }
};
static_assert(sizeof(DeviceField) <= sizeof(DeviceView));

}  // namespace tsdf::cuda
