#include "analysis/occupancy/ground_edges.h"

#include "analysis/occupancy/map_rule.h"

namespace tsdf {

bool GroundEdges::isStep(uint32_t cell) const {
  return std::ranges::any_of(std::array<CellPlace, 2>{{{1, 0}, {0, 1}}}, [&](CellPlace way) {
    return isSteep(cell, way) || isBlurredStep(cell, way);
  });
}

/// The ground at `reach` steps, or where it ends before that. It crosses a gap of up to `most_gap`
/// cells, also if that leads beyond the reach.
GroundEdges::Footing GroundEdges::groundToward(uint32_t cell, CellPlace way, int reach,
                                               int most_gap) const {
  Footing last{cell, 0};
  for (int steps = 1; last.steps < reach && steps <= last.steps + 1 + most_gap; ++steps) {
    cell = grid_.beside(cell, way);
    if (cell == CellGrid::kNone) break;
    if (ground_[cell].isOwn()) last = {cell, steps};
  }
  return last;
}

bool GroundEdges::isSteep(uint32_t cell, CellPlace way) const {
  const int reach = std::max(1, grid_.cellsIn(MapRule::kStepReachM));
  return std::fabs(riseBetween(groundToward(cell, -way, reach, 0).cell,
                               groundToward(cell, way, reach, 0).cell)) > max_step_;
}

/// Fusing spreads a step over several cells, and a step down also casts a shadow. So this measures
/// farther, and takes off the slope of the ground beyond, which leaves nothing of a ramp.
bool GroundEdges::isBlurredStep(uint32_t cell, CellPlace way) const {
  const int shadow = grid_.cellsIn(MapRule::kLongestShadowM);
  const Footing back = groundToward(cell, -way, MapRule::kBlurCells, shadow);
  const Footing ahead = groundToward(cell, way, MapRule::kBlurCells, shadow);
  const double rise = riseBetween(back.cell, ahead.cell);
  if (std::fabs(rise) <= max_step_) return false;

  const double sign = rise > 0 ? 1 : -1;
  const Footing before = groundToward(back.cell, -way, MapRule::kBlurCells, shadow);
  const Footing beyond = groundToward(ahead.cell, way, MapRule::kBlurCells, shadow);
  const double slope =
      std::max({0.0, sign * riseBetween(before.cell, back.cell) / std::max(before.steps, 1),
                sign * riseBetween(ahead.cell, beyond.cell) / std::max(beyond.steps, 1)});
  const double step = std::fabs(rise) - slope * (back.steps + ahead.steps);
  // Only the steepest cells are the step.
  const double own_rise = riseBetween(groundToward(cell, -way, 1, shadow).cell,
                                      groundToward(cell, way, 1, shadow).cell);
  return step > max_step_ && sign * own_rise * MapRule::kBlurCells >= step;
}

bool GroundEdges::showsDrop(CellGround base, double height) const {
  return !base.isOwn() && base.gap * grid_.cellSizeM() <= MapRule::kDropReachM &&
         height < -max_step_ - base.tolerance(grid_.cellSizeM());
}

void GroundEdges::addRims(std::vector<bool>& is_drop, bool sags) const {
  std::vector<uint32_t> cells;
  for (uint32_t cell = 0; cell < grid_.size(); ++cell) {
    if (is_drop[cell]) cells.push_back(cell);
  }
  // This adds the cells that so many steps reach, where `leads(from, to)` allows each.
  const auto extend = [&](int steps, const auto& leads) {
    for (size_t next = 0; steps > 0 && next < cells.size(); --steps) {
      for (const size_t end = cells.size(); next < end; ++next) {
        for (const CellPlace step : kCellSteps) {
          const uint32_t near = grid_.beside(cells[next], step);
          if (near != CellGrid::kNone && !is_drop[near] && leads(cells[next], near))
            is_drop[cells.emplace_back(near)] = true;
        }
      }
    }
  };
  extend(INT32_MAX, [&](uint32_t from, uint32_t to) {
    return !ground_[to].isOwn() && ground_[to].gap < ground_[from].gap;
  });
  extend(sags ? MapRule::kSaggingCells : 0, [&](uint32_t /*from*/, uint32_t to) {
    return ground_[to].isOwn() ? isSagging(to) : ground_[to].gap < MapRule::kSagReachCells;
  });
  extend(MapRule::kRimCells, [&](uint32_t /*from*/, uint32_t to) { return ground_[to].isOwn(); });
}

bool GroundEdges::isSagging(uint32_t cell) const {
  for (const CellPlace step : kCellSteps) {
    for (int i = 1; i <= MapRule::kSagReachCells; ++i) {
      const uint32_t near = grid_.beside(cell, {step.x * i, step.y * i});
      if (near != CellGrid::kNone && ground_[near].isOwn() &&
          riseBetween(cell, near) > MapRule::kSagVoxels)
        return true;
    }
  }
  return false;
}

}  // namespace tsdf
