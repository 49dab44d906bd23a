#include "sensor/fixed_parts.h"

#include <algorithm>

#include "base/percentile.h"
#include "sensor/rectify.h"

namespace tsdf {
namespace {

using Cell = SteadyView::Cell;
using Part = std::vector<int>;

struct PartLimits {
  /// A step in depth of this share, beyond the slope of the surface, is an outline. A scan's cells
  /// are wide and their returns lie unevenly, so it takes more.
  static constexpr double kImageOutlineShare = 0.04;
  static constexpr double kScanOutlineShare = 0.25;
  /// Flying pixels and a projector's shadow lie between a part and what is behind it.
  static constexpr int kOutlineCells = 3;
  static constexpr int kLeastOutlineSteps = 8;
  /// A part is in front along this share of its outline. The rest allows for noise, and for things
  /// that the robot passes closely.
  static constexpr double kLeastShareInFront = 0.75;
  /// So much of the view must change for the sensor to count as moving: little if the poses say so
  /// too, as in a corridor with doors, and much if the view alone must show it.
  static constexpr double kLeastChangeWithPoses = 0.02;
  static constexpr double kLeastChange = 0.15;
  /// Of a thing of the scene, noise in the poses moves a smaller share off its place in the view.
  static constexpr double kLeastShareDisplaced = 0.25;
  /// The mask reaches this far beyond a part, for its flying pixels and for vibration.
  static constexpr int kImageMarginCells = 2;
  static constexpr int kScanMarginCells = 1;
  static constexpr double kScanMarginShare = 1.25;
};

class PartFinder {
 public:
  explicit PartFinder(const SteadyView& view)
      : view_(view), grid_(view.usual.grid), part_of_(grid_.cells(), -1) {}

  /// The steady cells, joined wherever no outline lies between them.
  std::vector<Part> steadyParts() {
    std::vector<Part> parts;
    for (int seed = 0; seed < grid_.cells(); ++seed) {
      if (!view_.isSteady(seed) || part_of_[seed] >= 0) continue;
      Part& part = parts.emplace_back(1, seed);
      part_of_[seed] = seed;
      for (size_t next = 0; next < part.size(); ++next) {
        for (const auto& [right, down] : kGridSteps) {
          const int other = grid_.cellBeside(part[next], right, down);
          if (!view_.isSteady(other) || part_of_[other] >= 0 ||
              sideOf(part[next], right, down, 1) != Side::kLevel ||
              sideOf(other, -right, -down, 1) != Side::kLevel)
            continue;
          part_of_[other] = seed;
          part.push_back(other);
        }
      }
    }
    return parts;
  }

  /// A floor or a wall goes on into the cells that change, or is hidden by them.
  [[nodiscard]] bool standsInFront(const Part& part) const {
    int in_front = 0;
    int steps = 0;
    for (const int cell : part) {
      for (const auto& [right, down] : kGridSteps) {
        const int other = grid_.cellBeside(cell, right, down);
        if (other < 0 || part_of_[other] == part_of_[cell]) continue;
        const std::optional<bool> hides = hidesWhatIsBeside(cell, right, down);
        steps += hides ? 1 : 0;
        in_front += hides.value_or(false) ? 1 : 0;
      }
    }
    return in_front >= PartLimits::kLeastOutlineSteps &&
           in_front >= PartLimits::kLeastShareInFront * steps;
  }

  /// Whether the motions carry the part to where the sensor sees past it. A rail along the way and
  /// a vase in an orbit stay on themselves, and so does all before a still sensor.
  [[nodiscard]] bool wouldBeDisplaced(const Part& part, const Motions& motions) const {
    const size_t stride = 1 + part.size() / 200;
    int in_view = 0;
    int displaced = 0;
    for (const Pose& other_from_own : motions) {
      for (size_t i = 0; i < part.size(); i += stride) {
        const Double3 point_m = other_from_own * view_.usual.points_m[part[i]].as<double>();
        const int cell = grid_.cellToward(point_m);
        if (view_.usual.depthM(cell) == 0) continue;
        const double behind_m =
            grid_.depthM(point_m) + 2 * SteadyView::toleranceM(grid_, grid_.depthM(point_m));
        const auto shows_behind = [&](const auto& step) {
          const double depth_m = view_.usual.depthM(grid_.cellBeside(cell, step[0], step[1]));
          return depth_m == 0 || depth_m > behind_m;
        };
        ++in_view;
        displaced +=
            view_.usual.depthM(cell) > behind_m && std::ranges::all_of(kGridSteps, shows_behind)
                ? 1
                : 0;
      }
    }
    return displaced >=
           std::max(PartLimits::kLeastShareDisplaced * in_view, 1.0 * std::ssize(motions));
  }

  /// With no poses, a part must reach into an image from its border, or from another part that
  /// does. It must also leave the middle free, where the subject of an orbit is.
  [[nodiscard]] Part cellsThatReachIn(std::vector<Part> parts) const {
    const int middle = grid_.cellBeside(0, grid_.columns() / 2, grid_.rows() / 2);
    if (!grid_.isOfScan())
      std::erase_if(parts, [&](const Part& part) { return part_of_[middle] == part_of_[part[0]]; });
    Part cells;
    std::vector<bool> is_taken(grid_.cells());
    const auto is_attached = [&](int cell) {
      return grid_.isOfScan() || grid_.isOnBorder(cell) ||
             std::ranges::any_of(kGridSteps, [&](const auto& step) {
               const int other = grid_.cellBeside(cell, PartLimits::kOutlineCells * step[0],
                                                  PartLimits::kOutlineCells * step[1]);
               return other >= 0 && is_taken[other];
             });
    };
    const auto reaches_in = [&](const Part& part) {
      return std::ranges::any_of(part, is_attached);
    };
    for (auto part = std::ranges::find_if(parts, reaches_in); part != parts.end();
         part = std::ranges::find_if(parts, reaches_in)) {
      for (const int cell : *part) is_taken[cells.emplace_back(cell)] = true;
      parts.erase(part);
    }
    return cells;
  }

 private:
  enum class Side : uint8_t { kBefore, kLevel, kBehind };

  /// Where the reading so many cells away lies against the surface of a cell. Both must have one.
  [[nodiscard]] Side sideOf(int cell, int right, int down, int steps) const {
    // On a plane, inverse depth is linear in the cell.
    const auto nearness = [&](int step) {
      const double depth_m = view_.usual.depthM(grid_.cellBeside(cell, step * right, step * down));
      return depth_m > 0 ? 1 / depth_m : NAN;
    };
    // The flatter side gives the slope, since the other may have an outline of its own.
    const double inner = nearness(0) - nearness(-1);
    const double outer = nearness(steps + 1) - nearness(steps);
    const double flatter = std::isnan(inner) || std::fabs(outer) < std::fabs(inner) ? outer : inner;
    const double rise = std::isnan(flatter) ? 0 : steps * flatter;
    const double share =
        grid_.isOfScan() ? PartLimits::kScanOutlineShare : PartLimits::kImageOutlineShare;
    // A surface may bend toward the flat, or to twice its slope.
    const double step = nearness(steps) - nearness(0);
    const double own_rise = std::isnan(inner) || steps == 1 ? rise : steps * inner;
    if (step < 2 * std::min({rise, own_rise, 0.0}) - share * nearness(0)) return Side::kBehind;
    return step > 2 * std::max({rise, own_rise, 0.0}) + share * nearness(0) ? Side::kBefore
                                                                            : Side::kLevel;
  }

  /// Returns nothing if there is no reading that way, or a steady thing in front, which may be
  /// another part of the robot.
  [[nodiscard]] std::optional<bool> hidesWhatIsBeside(int cell, int right, int down) const {
    std::optional<bool> hides;
    for (int steps = 1; steps <= PartLimits::kOutlineCells; ++steps) {
      const int other = grid_.cellBeside(cell, steps * right, steps * down);
      if (view_.usual.depthM(other) == 0) continue;
      if (part_of_[other] == part_of_[cell]) return std::nullopt;
      const Side side = sideOf(cell, right, down, steps);
      if (side == Side::kBehind) return true;
      if (side == Side::kBefore) return view_.isSteady(other) ? std::nullopt : std::optional(false);
      hides = false;
    }
    return hides;
  }

  const SteadyView& view_;
  const ViewGrid& grid_;
  /// For each steady cell, the first cell of its part.
  std::vector<int> part_of_;
};

std::vector<double> depthsOf(const Part& part, const SteadyView& view) {
  std::vector<double> depths_m;
  for (const int cell : part) depths_m.push_back(view.usual.depthM(cell));
  return depths_m;
}

std::vector<float> reachesAround(const Part& cells, const SteadyView& view) {
  const ViewGrid& grid = view.usual.grid;
  const int margin = grid.isOfScan() ? PartLimits::kScanMarginCells : PartLimits::kImageMarginCells;
  std::vector<float> reaches_m(grid.cells());
  for (const int cell : cells) {
    const double depth_m = view.usual.depthM(cell);
    const auto reach_m = static_cast<float>(PartLimits::kScanMarginShare * depth_m +
                                            2 * SteadyView::toleranceM(grid, depth_m));
    for (int down = -margin; down <= margin; ++down) {
      for (int right = -margin; right <= margin; ++right) {
        if (const int near = grid.cellBeside(cell, right, down); near >= 0)
          reaches_m[near] = std::max(reaches_m[near], reach_m);
      }
    }
  }
  return reaches_m;
}

}  // namespace

std::optional<FixedParts> FixedParts::find(const SteadyView& view,
                                           std::span<const Motions> motions) {
  const ViewGrid& grid = view.usual.grid;
  const double with_readings = grid.cells() - view.count(Cell::kEmpty);
  // The poses tell a corridor's doors from people who cross before a still sensor.
  const bool moves = motions.empty()
                         ? view.count(Cell::kChanging) > PartLimits::kLeastChange * with_readings
                         : view.count(Cell::kChanging) + view.count(Cell::kCrossed) >
                               PartLimits::kLeastChangeWithPoses * with_readings;
  if (!moves) return std::nullopt;
  double farthest_m = std::max(view.medianDepthM(Cell::kChanging),
                               motions.empty() ? 0 : view.medianDepthM(Cell::kCrossed));
  if (grid.isOfScan()) farthest_m = std::min(farthest_m, kScanReachM);

  PartFinder finder(view);
  std::vector<Part> parts = finder.steadyParts();
  std::erase_if(parts, [&](const Part& part) {
    std::vector<double> depths_m = depthsOf(part, view);
    return percentileOf(depths_m, 0.9) > farthest_m || !finder.standsInFront(part);
  });
  Part fixed = motions.empty() ? finder.cellsThatReachIn(parts) : Part();
  for (const Part& part : parts) {
    const auto displaces = [&](const Motions& some) { return finder.wouldBeDisplaced(part, some); };
    if (std::ranges::any_of(motions, displaces))
      fixed.insert(fixed.end(), part.begin(), part.end());
  }
  if (fixed.empty()) return std::nullopt;
  return FixedParts{grid, reachesAround(fixed, view),
                    static_cast<double>(fixed.size()) / with_readings,
                    medianOf(depthsOf(fixed, view))};
}

void FixedParts::removeFrom(const DepthFrame& frame, Image& depth) const {
  if (!grid.fits(ViewGrid(frame))) return;
  Image keep(grid.columns(), grid.rows(), ChannelType::kUint8, 1);
  for (int cell = 0; cell < grid.cells(); ++cell) keep.setValue(cell, reaches_m[cell] > 0 ? 0 : 1);
  clearWhereBelow(keep, 1, depth);
}

size_t FixedParts::removeFrom(Cloud& cloud) const {
  const double farthest_m = std::ranges::max(reaches_m);
  size_t removed = 0;
  for (Double3& point_m : cloud.points) {
    const double range_m = length(point_m);
    if (!(range_m > 0 && range_m < farthest_m)) continue;
    const int cell = grid.cellToward(point_m);
    if (cell < 0 || range_m >= reaches_m[cell]) continue;
    point_m = {};
    ++removed;
  }
  return removed;
}

}  // namespace tsdf
