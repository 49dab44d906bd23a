#include "analysis/occupancy/cell_facts.h"
#include "analysis/occupancy/map_rule.h"
#include "base/stopping.h"

namespace tsdf {
namespace {

std::vector<bool> cellsNear(std::span<const Double3> sensors, const CellGrid& grid) {
  std::vector<bool> is_near(grid.size());
  for (const Double3 sensor : sensors)
    grid.forEachAround(sensor, MapRule::kDoorwayM, [&](uint32_t cell) { is_near[cell] = true; });
  return is_near;
}

class GapFinder {
 public:
  GapFinder(const CellGrid& grid, std::span<const Double3> sensors,
            std::span<const CellFacts> cells)
      : grid_(grid), cells_(cells), is_doorway_(cellsNear(sensors, grid)) {}

  /// Follows faint cells from `start`, and adds them to `gap`. Returns whether they end in a wall
  /// that goes on the same way.
  bool leadsToWall(Double3 start, Double3 way, std::vector<uint32_t>& gap) const {
    const double cell_m = grid_.cellSizeM();
    const Double3 aside{-way.y, way.x, 0};
    int wall = 0;
    for (int step = 0; step * cell_m <= MapRule::kLongestGapM + MapRule::kLeastWallM; ++step) {
      const Double3 point = start + way * static_cast<double>(step);
      const uint32_t cell = grid_.beneath(point);
      if (cell == CellGrid::kNone) return false;
      wall = cells_[cell].is_blocked ? wall + 1 : 0;
      if (wall * cell_m >= MapRule::kLeastWallM && wall > 2) return true;
      if (wall > 0) continue;
      if (is_doorway_[cell] ||
          !(isMarked(point) || isMarked(point + aside) || isMarked(point - aside)))
        return false;
      gap.push_back(cell);
    }
    return false;
  }

 private:
  [[nodiscard]] bool isMarked(Double3 point) const {
    const uint32_t cell = grid_.beneath(point);
    return cell != CellGrid::kNone && (cells_[cell].is_faint || cells_[cell].is_blocked);
  }

  const CellGrid& grid_;
  std::span<const CellFacts> cells_;
  std::vector<bool> is_doorway_;
};

/// Directions over half a turn, at most 2 degrees apart. They point at the edge of a square.
std::vector<Double3> wallDirections() {
  constexpr int kHalfSide = 32;
  std::vector<Double3> ways;
  for (int i = -kHalfSide; i < kHalfSide; ++i) {
    ways.push_back(normalized(Int3{kHalfSide, i, 0}.as<double>()));
    ways.push_back(normalized(Int3{-i, kHalfSide, 0}.as<double>()));
  }
  return ways;
}

}  // namespace

void closeGapsInWalls(const CellGrid& grid, std::span<const Double3> sensors,
                      std::vector<CellFacts>& cells) {
  const GapFinder finder(grid, sensors, cells);
  const std::vector<Double3> ways = wallDirections();
  // No gap is closed until all are found, so that none counts as another's wall.
  std::vector<bool> closes(cells.size());
  std::vector<uint32_t> gap;
  for (uint32_t cell = 0; cell < cells.size(); ++cell) {
    if (!cells[cell].is_faint || cells[cell].is_blocked) continue;
    throwIfStopped();
    const Double3 start = grid.centreOfCell(cell, 0);
    for (const Double3 way : ways) {
      gap.clear();
      if (!finder.leadsToWall(start, way, gap) || !finder.leadsToWall(start, -way, gap)) continue;
      for (const uint32_t in_gap : gap) closes[in_gap] = true;
      break;
    }
  }
  for (size_t cell = 0; cell < cells.size(); ++cell) cells[cell].is_blocked |= closes[cell];
}

}  // namespace tsdf
