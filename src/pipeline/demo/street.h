#pragma once

#include "base/text.h"
#include "io/geometry/cloud_file.h"
#include "pipeline/demo/scene.h"

namespace tsdf {

/// 70 m of a street along x, with houses, parked cars, poles and trees.
Scene street();

/// One sweep of a 64-beam LiDAR with 2 cm of range noise, in the sensor's frame.
Cloud sweepLidar(const Scene& scene, const Pose& world_from_sensor, uint64_t seed,
                 int columns = 1024);

/// Drives down the street, and writes scans/*.pcd and poses.txt.
void writeStreetDataset(const Path& folder, size_t scans, int columns);

/// Writes the points as binary PCD, in floats.
void writePcd(const Path& file, const std::vector<Double3>& points_m);

}  // namespace tsdf
