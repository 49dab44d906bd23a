#include "analysis/occupancy/cell_facts.h"

#include "analysis/occupancy/ground_edges.h"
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
  /// A surface passes through the cell between the heights, although no voxel is inside it.
  bool is_grazed = false;
};

class Survey {
 public:
  Survey(const CellGrid& grid, const Ground& ground, const RobotSize& robot, const EdgeBlur& blur)
      : grid_(grid),
        ground_(ground),
        robot_(robot),
        blur_(blur),
        edges_(grid, ground.cells, robot.max_step),
        checked_height_(checkedHeight(ground, robot)),
        tallies_(grid.size()),
        is_drop_(grid.size()) {}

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
      const double least_height = robot_.min_height + base.tolerance(grid_.cellSizeM());
      if (height < least_height) {
        if (isOutside(code) && edges_.showsDrop(base, height + 0.5)) is_drop_[cell] = true;
      } else if (isInside(code)) {
        ++tally.inside;
        tally.has_surface = tally.has_surface || block.isOnSurface(i);
      } else {
        tally.empty += height <= checked_height_ ? 1 : 0;
        // The lowest voxels are near the ground itself, or a step that the robot can take.
        if (height >=
            std::max({least_height + 0.5, robot_.max_step + 0.5, MapRule::kClearOfGroundVoxels}))
          tally.is_grazed |= 2 * levelOf(code) < rule.voxel_levels ||
                             rule.isSheet(code, rule.voxel_levels, beside);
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
    if (edges_.showsDrop(base, height)) is_drop_[tread.cell] = true;
    tallies_[tread.cell].is_grazed |=
        height > least + base.tolerance(grid_.cellSizeM()) && height <= robot_.max_height;
  }

  void markRims() { edges_.addRims(is_drop_, blur_.sags); }

  [[nodiscard]] CellFacts factsOf(uint32_t cell) const {
    const Tally& tally = tallies_[cell];
    const bool has_ground = ground_.cells[cell].isOwn();
    const double least_faint = std::min(MapRule::kLeastFaintM / grid_.cellSizeM(),
                                        (robot_.max_height - robot_.min_height) / 2);
    const double layers = std::floor(checked_height_ - robot_.min_height);
    // What lies deep behind a surface, with no ground, was never seen.
    const bool is_solid =
        tally.inside > 0 && (has_ground || tally.has_surface || bordersSurface(cell));
    const bool has_obstacle =
        is_solid || tally.is_grazed || tally.held >= MapRule::kLeastHeldVoxels;
    return {.is_blocked = has_obstacle || is_drop_[cell] || (has_ground && edges_.isStep(cell)),
            .is_faint = tally.faint > 0 && tally.faint >= least_faint,
            .is_seen_empty = ground_.cells[cell].is_sure &&
                             tally.empty >= std::max(1.0, MapRule::kEmptyShare * layers) &&
                             !bordersUnseen(cell)};
  }

 private:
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

  const CellGrid& grid_;
  const Ground& ground_;
  RobotSize robot_;
  EdgeBlur blur_;
  GroundEdges edges_;
  double checked_height_;
  std::vector<Tally> tallies_;
  std::vector<bool> is_drop_;
};

}  // namespace

double checkedHeight(const Ground& ground, const RobotSize& robot) {
  const double sensor_height = ground.sensor_height.value_or(Bounds::kFar);
  return std::min(std::max(sensor_height, robot.min_height + 1), robot.max_height);
}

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
