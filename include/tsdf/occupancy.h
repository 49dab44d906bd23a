#pragma once

// The map from above that a ground robot plans on.

#include <array>
#include <filesystem>
#include <optional>
#include <vector>

#include "tsdf/frames.h"
#include "tsdf/live.h"
#include "tsdf/settings.h"
#include "tsdf/up_axis.h"

namespace tsdf {

struct OccupancyOptions {
  /// What lies between these heights over a cell's ground is in the robot's way.
  double min_height_m = 0.1;
  double max_height_m = 1.5;
  /// The world's direction that points up. By default it is found.
  std::optional<UpAxis> up{};
  /// As in ClearanceOptions.
  double min_weight = 0;
  /// The most that the robot can climb or descend within 20 cm, or within two cells.
  double max_step_m = 0.1;
  /// Only the voxels and the sensors in this box count.
  std::optional<Region> bounds{};
};

struct MapDistanceOptions {
  /// Distances are cut off here.
  double max_distance_m = 2;
  /// Unknown cells may hide a drop, so by default distances are measured to them too.
  bool unknown_is_obstacle = true;
};

/// A volume from above. A cell is free if it has ground that the robot can reach, and was seen to
/// be empty above it. It is occupied if it holds an obstacle, a step or a drop.
struct OccupancyMap {
  int width = 0;
  int height = 0;
  double resolution_m = 0;
  /// The least corner of the first cell, in the map's frame.
  std::array<double, 2> origin_m{};
  /// By rows, from the least y up.
  std::vector<Occupancy> cells;
  /// The z of each cell's ground in the map's frame, or NaN where none was seen.
  std::vector<float> ground_m{};
  /// The least rotation that makes up the map's z. It has no shift.
  Transform map_from_world{};

  /// For each cell, the distance from its centre to the nearest obstacle. Inside an obstacle it is
  /// negative. All beyond the map is unknown.
  [[nodiscard]] std::vector<float> distances(const MapDistanceOptions& options = {}) const;

  /// Writes a .pgm image and the .yaml file beside it, as ROS's map server reads them. `path` is
  /// either of the two.
  void save(const std::filesystem::path& path) const;
};

}  // namespace tsdf
