#pragma once

// The image and the description that ROS's map server reads.

#include <array>

#include <functional>
#include <span>

#include "base/file.h"
#include "base/outputs.h"
#include "tsdf/occupancy.h"

namespace tsdf {

bool isOccupancyPath(const Path& path);

/// The .pgm file and the .yaml file, given either. Throws InputError for another extension.
std::array<Output, 2> occupancyOutputs(const Path& path);

/// Replaces both files or neither. Throws InputError for cells that do not fill the map.
void writeOccupancy(const Path& path, const OccupancyMap& map);

/// Fills `cells` with whole rows of a map, from `first_row` up.
using OccupancyReader = std::function<void(size_t first_row, std::span<Occupancy> cells)>;
/// The same for a map whose cells come from `read`, in bands of a row or up to `band_bytes`.
void writeOccupancy(const Path& path, const OccupancyMap& map, size_t band_bytes,
                    const OccupancyReader& read);

}  // namespace tsdf
