#pragma once

// The surfaces that face up, cell by cell, and the patches that they form.

#include <span>

#include "analysis/occupancy/cell_grid.h"

namespace tsdf {

/// A surface that faces up, in one cell.
struct Tread {
  uint32_t cell;
  float height;
  /// False if rays passed just over it and went on, so that it may be drawn across a hole.
  bool is_sure;
  /// Treads with this number in common are joined by steps that the robot can take.
  uint32_t patch = 0;
};

/// Limits on the rise of the level from the voxel beneath a surface to the one above it.
struct RiseLimits {
  int sure;
  /// Beyond this it is a lip, as where the ground seems to go on beyond a drop's edge.
  int lip;
};

class Treads {
 public:
  Treads(const CodedVolume& volume, const CellGrid& grid, double max_step, RiseLimits rises);

  /// By cell, and in each from the lowest up.
  [[nodiscard]] std::span<const Tread> all() const { return treads_; }
  /// A cell that is CellGrid::kNone has none.
  [[nodiscard]] std::span<const Tread> in(uint32_t cell) const {
    if (cell == CellGrid::kNone) return {};
    return all().subspan(starts_[cell], starts_[cell + 1] - starts_[cell]);
  }
  /// The cell's tread that is nearest to a height, or null unless one is within `reach`.
  [[nodiscard]] const Tread* near(uint32_t cell, double height, double reach) const;
  [[nodiscard]] uint32_t patchCount() const { return patch_count_; }

 private:
  void joinPatches(const CellGrid& grid, double max_step);

  std::vector<Tread> treads_;
  std::vector<uint32_t> starts_;
  uint32_t patch_count_ = 0;
};

}  // namespace tsdf
