#pragma once

#include <span>

#include "sensor/coarse_view.h"

namespace tsdf {

/// What stays and what changes in a sensor's view, cell by cell, over frames that are far apart.
struct SteadyView {
  enum class Cell : uint8_t {
    kEmpty,     ///< It seldom has a reading.
    kSteady,    ///< It keeps one depth, and never shows anything behind that.
    kCrossed,   ///< It comes back to one depth, as a background does that things pass.
    kChanging,  ///< It has no usual depth.
  };

  /// A vibrating mount and noise move a reading by up to this much.
  static double toleranceM(const ViewGrid& grid, double depth_m);

  /// There must be a view, and their grids must fit.
  explicit SteadyView(std::span<const CoarseView> views);

  [[nodiscard]] bool isSteady(int cell) const { return cell >= 0 && cells[cell] == Cell::kSteady; }
  [[nodiscard]] int count(Cell kind) const;
  /// The median of the cells of that kind, or 0.
  [[nodiscard]] double medianDepthM(Cell kind) const;

  /// Each cell has its reading at the lower quartile of depth, unless it is empty.
  CoarseView usual;
  std::vector<Cell> cells;
};

/// If most of an image stands still, its borders too, while one part in front of that changes,
/// returns the middle of that part in the camera's frame. A turntable before a desk looks so.
std::optional<Double3> findChangeInStillView(const SteadyView& view);

}  // namespace tsdf
