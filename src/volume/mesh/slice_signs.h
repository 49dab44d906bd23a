#pragma once

#include "rules/marching_cubes.h"

namespace tsdf {

/// MarchingCubes::findSigns() for the 8 slices of a block, in SIMD.
void findBlockSigns(const Voxel* voxels, uint32_t min_weight, SliceSigns* signs);

}  // namespace tsdf
