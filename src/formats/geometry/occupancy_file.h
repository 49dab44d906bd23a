#pragma once

// The image and the description that ROS's map server reads.

#include <array>

#include "base/file.h"
#include "tsdf/live.h"

namespace tsdf {

bool isOccupancyPath(const Path& path);

/// The .pgm file and the .yaml file, given either.
std::array<Path, 2> occupancyPaths(const Path& path);

/// Throws InputError for another extension, or cells that do not fill the map.
void writeOccupancy(const Path& path, const OccupancyMap& map);

}  // namespace tsdf
