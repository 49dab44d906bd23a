#pragma once

// What planners read: the distance field as a grid, and occupancy from above.

#include <array>
#include <string_view>

#include "analysis/field.h"
#include "map/map.h"

namespace tsdf {

constexpr std::array<std::string_view, 3> namesOf(MapUp /*tag*/) { return {"z", "y", "-y"}; }

/// Replaces the distances of a grid of the map's voxels by Euclidean ones.
void fillWithClearance(DenseGrid& grid, Map& map, const ClearanceOptions& options);

/// Only the voxels within `crop` count. Throws InputError if none is known, or the map is too
/// large.
OccupancyMap occupancyOf(const Field& field, const OccupancyOptions& options,
                         const std::optional<Bounds>& crop);

}  // namespace tsdf
