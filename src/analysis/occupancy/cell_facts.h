#pragma once

// What stands on each cell's ground.

#include "analysis/occupancy/ground.h"

namespace tsdf {

/// The robot, in voxels.
struct RobotSize {
  double min_height;
  double max_height;
  double max_step;
};

/// How the rule that fused a volume blurs the ground's edges.
struct EdgeBlur {
  /// An image's distances reach behind an edge, along the rays. Those of a scan's planes do not.
  bool sags;
  /// So many cells before unseen ground may hang over a drop.
  int unsure_cells;
};

struct CellFacts {
  /// An obstacle, a step or a drop.
  bool is_blocked = false;
  /// A surface that was hit again and again, but that far more rays have passed.
  bool is_faint = false;
  /// Its ground, and the empty space above that, were both seen well.
  bool is_seen_empty = false;
};

/// Space must have been seen to be empty up to this height. A sensor that looks down never sees
/// what is over itself.
double checkedHeight(const Ground& ground, const RobotSize& robot);

std::vector<CellFacts> surveyCells(const CodedVolume& volume, const CellGrid& grid,
                                   const Treads& treads, const Ground& ground,
                                   const RobotSize& robot, const EdgeBlur& blur);

/// Blocks the faint cells that continue a wall at both ends, unless a sensor passed there. Rays
/// through a mirror or a window outvote such a wall, while things that have left stood by
/// themselves.
void closeGapsInWalls(const CellGrid& grid, std::span<const Double3> sensors,
                      std::vector<CellFacts>& cells);

/// A LiDAR never sees the ground where its vehicle starts, but the vehicle stood on it. If the
/// sensor kept its height, this takes the cells beneath it for empty ground, unless they are
/// blocked. `lidars` are its stops in their order. Returns how many cells gained ground.
size_t addVehicleTrack(const CellGrid& grid, std::span<const Double3> lidars, double max_step,
                       Ground& ground, std::vector<CellFacts>& cells);

}  // namespace tsdf
