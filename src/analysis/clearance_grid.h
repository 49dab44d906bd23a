#pragma once

// The distance field as a grid, for planners.

#include "analysis/field.h"
#include "volume/map/map.h"

namespace tsdf {

/// What fillWithClearance() takes for a grid within `bounds`, if the map's blocks are in a file.
size_t bytesForClearance(Map& map, const Bounds& bounds);

/// Replaces the distances of a grid of the map's voxels by Euclidean ones.
void fillWithClearance(DenseGrid& grid, Map& map, const ClearanceOptions& options);

}  // namespace tsdf
