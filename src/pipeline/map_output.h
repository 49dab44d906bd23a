#pragma once

#include "pipeline/call.h"
#include "pipeline/options/fusion_options.h"
#include "volume/map/map.h"

namespace tsdf {

/// Whether the extension is that of an occupancy map, or of its picture.
bool isMapPath(const Path& path);

/// The files that writeMaps() replaces.
std::vector<Output> mapOutputs(const std::vector<Path>& paths);

/// A map needs free space, and that needs coarser voxels than a mesh does.
void suitToMaps(FusionOptions& options);

/// The options of the maps that a fusion writes.
OccupancyOptions mapOptionsOf(const FuseToFilesOptions& asked);

/// Makes the occupancy map once, writes it to each path, and adds to the report what was found.
void writeMaps(const std::vector<Path>& paths, Map& map, const OccupancyOptions& options,
               Call& call);

}  // namespace tsdf
