#include "sensor/steady_view.h"

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "base/percentile.h"

namespace tsdf {
namespace {

using Cell = SteadyView::Cell;

/// For a few values this is several times as fast as a sort, since it has no branch to mispredict.
void insertInOrder(double value, std::vector<double>& rising) {
  for (double& held : rising) value = std::max(std::exchange(held, std::min(held, value)), value);
  rising.push_back(value);
}

/// `depths_m` are a cell's readings in so many views, in rising order.
Cell kindOf(const ViewGrid& grid, std::span<const double> depths_m, size_t views) {
  if (4 * depths_m.size() < views || depths_m.empty()) return Cell::kEmpty;
  const auto count_near = [&](double usual_m) {
    const double tolerance_m = SteadyView::toleranceM(grid, usual_m);
    return static_cast<size_t>(std::ranges::count_if(
        depths_m, [&](double depth_m) { return std::fabs(depth_m - usual_m) <= tolerance_m; }));
  };
  const double median_m = depths_m[depths_m.size() / 2];
  const size_t usual = count_near(median_m);
  // Shiny metal has dropouts, and now and then a load or a hand is in front of it.
  if (2 * usual >= views && 4 * usual >= 3 * depths_m.size() &&
      depths_m.back() <= median_m + SteadyView::toleranceM(grid, median_m))
    return Cell::kSteady;
  return 2 * usual > views || 3 * count_near(depths_m.back()) > views ? Cell::kCrossed
                                                                      : Cell::kChanging;
}

}  // namespace

double SteadyView::toleranceM(const ViewGrid& grid, double depth_m) {
  // A LiDAR's noise is the same at any range, and a camera's grows with the square of the depth.
  return grid.isOfScan() ? 0.06 + 0.02 * depth_m
                         : 0.005 + depth_m * std::min(0.02 + 0.012 * depth_m, 0.07);
}

SteadyView::SteadyView(std::span<const CoarseView> views)
    : usual{views[0].grid, std::vector<Float3>(views[0].grid.cells()), {}},
      cells(usual.grid.cells()) {
  parallelRanges(cells.size(), 512, [&](size_t first, size_t end) {
    std::vector<double> depths_m;
    for (auto cell = static_cast<int>(first); std::cmp_less(cell, end); ++cell) {
      depths_m.clear();
      for (const CoarseView& view : views) {
        if (const double depth_m = view.depthM(cell); depth_m > 0) insertInOrder(depth_m, depths_m);
      }
      cells[cell] = kindOf(usual.grid, depths_m, views.size());
      if (cells[cell] == Cell::kEmpty) continue;
      const auto depth_of = [cell](const CoarseView& view) { return view.depthM(cell); };
      usual.points_m[cell] =
          std::ranges::find(views, depths_m[depths_m.size() / 4], depth_of)->points_m[cell];
    }
  });
}

int SteadyView::count(Cell kind) const { return static_cast<int>(std::ranges::count(cells, kind)); }

double SteadyView::medianDepthM(Cell kind) const {
  std::vector<double> depths_m;
  for (int cell = 0; cell < usual.grid.cells(); ++cell) {
    if (cells[cell] == kind) depths_m.push_back(usual.depthM(cell));
  }
  return medianOf(std::move(depths_m));
}

std::optional<Double3> findChangeInStillView(const SteadyView& view) {
  const ViewGrid& grid = view.usual.grid;
  const auto changes = [&](int cell) {
    return cell >= 0 && view.cells[cell] != Cell::kEmpty && !view.isSteady(cell);
  };
  std::vector<double> changing_m;
  std::vector<double> steady_m;
  Double3 sum_m{};
  int on_border = 0;
  for (int cell = 0; cell < grid.cells(); ++cell) {
    if (view.isSteady(cell)) steady_m.push_back(view.usual.depthM(cell));
    // Outlines flicker even in a still view, but they are thin.
    const auto changes_beside = [&](const auto& step) {
      return changes(grid.cellBeside(cell, step[0], step[1]));
    };
    if (!changes(cell) || !std::ranges::all_of(kGridSteps, changes_beside)) continue;
    changing_m.push_back(view.usual.depthM(cell));
    sum_m = sum_m + view.usual.points_m[cell].as<double>();
    on_border += grid.isOnBorder(cell) ? 1 : 0;
  }
  // Things enter the view of a camera that moves, and the end of a corridor changes behind its
  // walls.
  if (200 * std::ssize(changing_m) < grid.cells() || steady_m.size() < changing_m.size() ||
      20 * on_border > std::ssize(changing_m) ||
      percentileOf(changing_m, 0.5) > percentileOf(steady_m, 0.75))
    return std::nullopt;
  return sum_m / static_cast<double>(changing_m.size());
}

}  // namespace tsdf
