#pragma once

// Which of a cell's treads is its ground.

#include "analysis/occupancy/treads.h"

namespace tsdf {

/// What heights count from in a cell. Lengths are in voxels.
struct CellGround {
  static constexpr uint16_t kUnset = UINT16_MAX;

  float height = 0;
  /// The steps from the cell whose ground it borrows: 0 if it has its own, and kUnset if it has no
  /// height at all.
  uint16_t gap = kUnset;
  /// Whether it has its own, and no hole may hide in that.
  bool is_sure = false;

  [[nodiscard]] bool isOwn() const { return gap == 0; }
  /// How far unseen ground may be from `height`.
  [[nodiscard]] double tolerance(double cell_size_m) const;
};

struct Ground {
  std::vector<CellGround> cells;
  /// The cells where the robot is known to have been, or that it faced. There are none if no ground
  /// was found.
  std::vector<uint32_t> starts;
  /// The sensor's usual height over the ground, if any sensor's place is known.
  std::optional<double> sensor_height;
};

/// The ground is the surface that faces up beneath the sensors, and all that continues it. Any
/// other cell borrows the height of the nearest.
Ground findGround(const Treads& treads, const CellGrid& grid, std::span<const Double3> sensors,
                  double max_step);

}  // namespace tsdf
