#pragma once

// Where the ground ends or steps. Lengths are in voxels.

#include "analysis/occupancy/ground.h"

namespace tsdf {

class GroundEdges {
 public:
  GroundEdges(const CellGrid& grid, std::span<const CellGround> ground, double max_step)
      : grid_(grid), ground_(ground), max_step_(max_step) {}

  /// Whether the robot cannot take the ground of a cell that has its own.
  [[nodiscard]] bool isStep(uint32_t cell) const;

  /// Whether empty space or a surface at that height over a cell's borrowed ground shows a drop.
  [[nodiscard]] bool showsDrop(CellGround base, double height) const;
  /// A drop shows only beyond the shadow of its edge, so this follows it back to there. With
  /// `sags`, the ground seems to go on for a while beyond its edge.
  void addRims(std::vector<bool>& is_drop, bool sags) const;

 private:
  /// A cell that has ground, so many steps from another.
  struct Footing {
    uint32_t cell;
    int steps;
  };

  [[nodiscard]] Footing groundToward(uint32_t cell, CellPlace way, int reach, int most_gap) const;
  [[nodiscard]] double riseBetween(uint32_t from, uint32_t to) const {
    return ground_[to].height - ground_[from].height;
  }
  [[nodiscard]] bool isSteep(uint32_t cell, CellPlace way) const;
  [[nodiscard]] bool isBlurredStep(uint32_t cell, CellPlace way) const;
  [[nodiscard]] bool isSagging(uint32_t cell) const;

  const CellGrid& grid_;
  std::span<const CellGround> ground_;
  double max_step_;
};

}  // namespace tsdf
