#include "analysis/occupancy/cell_facts.h"

#include "analysis/occupancy/map_rule.h"
#include "base/parallel.h"
#include "base/stopping.h"

namespace tsdf {
namespace {

/// Counts of a cell's voxels between the heights.
struct Tally {
  /// These are only those up to the sensor's own height.
  uint32_t empty = 0;
  uint32_t inside = 0;
  uint32_t faint = 0;
  uint32_t held = 0;
  bool has_surface = false;
  bool has_high_top = false;
  bool is_drop = false;
};

class Survey {
 public:
  Survey(const CellGrid& grid, const Ground& ground, const RobotSize& robot, const EdgeBlur& blur)
      : grid_(grid),
        ground_(ground),
        robot_(robot),
        blur_(blur),
        // A sensor that looks down never sees what is over itself.
        seen_to_(
            std::min(std::max(ground.sensor_height.value_or(Bounds::kFar), robot.min_height + 1),
                     robot.max_height)),
        tallies_(grid.size()) {}

  void addVoxels(const CodedBlock& block, const HoldRule& rule) {
    for (int i = 0; i < kBlockVoxels; ++i) {
      const VoxelCode code = block.codes[i];
      if (code == 0) continue;
      const Double3 centre = grid_.centreOf(block.first + voxelInBlock(i));
      const uint32_t cell = grid_.beneath(centre);
      const CellGround base = ground_.cells[cell];
      const double height = centre.z - base.height;
      if (base.gap == CellGround::kUnset || height > robot_.max_height + 0.5) continue;
      Tally& tally = tallies_[cell];
      const auto beside = [&](int side, int steps) { return block.beside(i, side, steps); };
      if (height < robot_.min_height + base.doubt(grid_.cellSizeM())) {
        tally.is_drop |= isOutside(code) && isDrop(base, height + 0.5);
      } else if (isInside(code)) {
        ++tally.inside;
        tally.has_surface = tally.has_surface || block.isOnSurface(i);
      } else {
        tally.empty += height <= seen_to_ ? 1 : 0;
        if (!rule.isValley(code, HoldRule::kFaintLevel, beside)) continue;
        ++tally.faint;
        tally.held += levelOf(code) <= HoldRule::kHeldLevel ? 1 : 0;
      }
    }
  }

  /// A low thing may have no voxel's centre between the heights, but its top shows.
  void addTread(const Tread& tread) {
    const CellGround base = ground_.cells[tread.cell];
    if (base.gap == CellGround::kUnset) return;
    const double height = tread.height - base.height;
    const double least =
        base.isOwn() ? robot_.min_height : std::min(robot_.min_height, robot_.max_step);
    Tally& tally = tallies_[tread.cell];
    tally.is_drop |= isDrop(base, height);
    tally.has_high_top |=
        height > least + base.doubt(grid_.cellSizeM()) && height <= robot_.max_height;
  }

  /// A drop shows only beyond the shadow of its edge, so this follows it back to there.
  void markRims() {
    std::vector<uint32_t> drop;
    for (uint32_t cell = 0; cell < grid_.size(); ++cell) {
      if (tallies_[cell].is_drop) drop.push_back(cell);
    }
    const std::vector<CellGround>& ground = ground_.cells;
    extendDrop(drop, INT32_MAX, [&](uint32_t from, uint32_t to) {
      return !ground[to].isOwn() && ground[to].gap < ground[from].gap;
    });
    extendDrop(drop, blur_.sags ? MapRule::kSaggingCells : 0, [&](uint32_t /*from*/, uint32_t to) {
      return ground[to].isOwn() ? sags(to) : ground[to].gap < MapRule::kSagReachCells;
    });
    extendDrop(drop, MapRule::kOverhangCells,
               [&](uint32_t /*from*/, uint32_t to) { return ground[to].isOwn(); });
  }

  [[nodiscard]] CellFacts factsOf(uint32_t cell) const {
    const Tally& tally = tallies_[cell];
    const bool has_ground = ground_.cells[cell].isOwn();
    const double least_faint = std::min(MapRule::kLeastFaintM / grid_.cellSizeM(),
                                        (robot_.max_height - robot_.min_height) / 2);
    const double layers = std::floor(seen_to_ - robot_.min_height);
    // What lies deep behind a surface, with no ground, was never seen.
    const bool is_solid =
        tally.inside > 0 && (has_ground || tally.has_surface || bordersSurface(cell));
    return {is_solid || tally.has_high_top || tally.is_drop ||
                tally.held >= MapRule::kLeastHeldVoxels || (has_ground && isStep(cell)),
            tally.faint > 0 && tally.faint >= least_faint,
            has_ground && tally.empty >= std::max(1.0, MapRule::kEmptyShare * layers) &&
                !bordersUnseen(cell)};
  }

 private:
  [[nodiscard]] bool isDrop(CellGround base, double height) const {
    return !base.isOwn() && base.gap * grid_.cellSizeM() <= MapRule::kDropReachM &&
           height < -robot_.max_step - base.doubt(grid_.cellSizeM());
  }

  /// Adds to `cells` those that so many steps reach, where `leads(from, to)` allows each.
  template <typename Leads>
  void extendDrop(std::vector<uint32_t>& cells, int steps, const Leads& leads) {
    for (size_t next = 0; steps > 0 && next < cells.size(); --steps) {
      for (const size_t end = cells.size(); next < end; ++next) {
        for (const CellPlace step : kCellSteps) {
          const uint32_t near = grid_.beside(cells[next], step);
          if (near != CellGrid::kNone && !tallies_[near].is_drop && leads(cells[next], near))
            tallies_[cells.emplace_back(near)].is_drop = true;
        }
      }
    }
  }

  [[nodiscard]] bool sags(uint32_t cell) const {
    for (const CellPlace step : kCellSteps) {
      for (int i = 1; i <= MapRule::kSagReachCells; ++i) {
        const uint32_t near = grid_.beside(cell, {step.x * i, step.y * i});
        if (near != CellGrid::kNone && ground_.cells[near].isOwn() &&
            ground_.cells[near].height > ground_.cells[cell].height + MapRule::kSagVoxels)
          return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool bordersSurface(uint32_t cell) const {
    return std::ranges::any_of(kCellSteps, [&](CellPlace step) {
      const uint32_t near = grid_.beside(cell, step);
      return near != CellGrid::kNone && tallies_[near].has_surface;
    });
  }

  /// Whether the ground ends here with nothing to show why, and so may be a drop's overhang. A hole
  /// of one cell is no end.
  [[nodiscard]] bool bordersUnseen(uint32_t cell) const {
    for (const CellPlace step : kCellSteps) {
      int unseen = 0;
      for (int i = 1; i <= blur_.unsure_cells + 1; ++i) {
        const uint32_t near = grid_.beside(cell, {step.x * i, step.y * i});
        if (near != CellGrid::kNone && tallies_[near].inside > 0) break;
        unseen = near == CellGrid::kNone || !ground_.cells[near].isOwn() ? unseen + 1 : 0;
        if (unseen == 2) return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool isStep(uint32_t cell) const {
    const auto rise = [&](int way) {
      return std::fabs(heightToward(cell, kCellSteps[way]) -
                       heightToward(cell, kCellSteps[way + 1]));
    };
    return std::max(rise(0), rise(2)) > robot_.max_step;
  }

  /// The height of the ground at the reach of a step, or where it ends before that.
  [[nodiscard]] double heightToward(uint32_t cell, CellPlace step) const {
    const double steps = std::max(1.0, std::round(MapRule::kStepReachM / grid_.cellSizeM()));
    for (int i = 0; i < steps; ++i) {
      const uint32_t next = grid_.beside(cell, step);
      if (next == CellGrid::kNone || !ground_.cells[next].isOwn()) break;
      cell = next;
    }
    return ground_.cells[cell].height;
  }

  const CellGrid& grid_;
  const Ground& ground_;
  RobotSize robot_;
  EdgeBlur blur_;
  double seen_to_;
  std::vector<Tally> tallies_;
};

}  // namespace

std::vector<CellFacts> surveyCells(const CodedVolume& volume, const CellGrid& grid,
                                   const Treads& treads, const Ground& ground,
                                   const RobotSize& robot, const EdgeBlur& blur) {
  Survey survey(grid, ground, robot, blur);
  for (size_t number = 0; number < volume.size(); ++number) {
    throwIfStopped(number);
    survey.addVoxels(volume.block(number), volume.rule());
  }
  for (const Tread& tread : treads.all()) survey.addTread(tread);
  survey.markRims();
  std::vector<CellFacts> cells(grid.size());
  parallelFor(grid.size(), 4096,
              [&](size_t cell) { cells[cell] = survey.factsOf(static_cast<uint32_t>(cell)); });
  return cells;
}

}  // namespace tsdf
