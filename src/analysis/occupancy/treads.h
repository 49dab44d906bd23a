#pragma once

// The surfaces that face up, cell by cell, and the patches that they form.

#include <span>

#include "analysis/occupancy/cell_grid.h"

namespace tsdf {

/// A surface that faces up, in one cell.
struct Tread {
  uint32_t cell;
  float height;
  /// Treads with this number in common are joined by steps that the robot can take.
  uint32_t patch = 0;
};

class Treads {
 public:
  /// `lip_levels` is the greatest change of level across a true surface.
  Treads(const CodedVolume& volume, const CellGrid& grid, double max_step, int lip_levels);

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
