#include "pipeline/options/turntable.h"

#include "base/percentile.h"
#include "base/spread.h"
#include "io/datasets/view_survey.h"
#include "surface/object/plane_fitting.h"
#include "volume/blocks/summary.h"

namespace tsdf {
namespace {

struct TurntableRule {
  static constexpr size_t kViews = 16;
  /// Things enter the view of a camera that moves. A still one has at most this share of its moving
  /// readings near its borders, and at least this share of its cells steady.
  static constexpr double kMostOnBorder = 0.05;
  static constexpr double kLeastSteady = 0.5;
  /// So few of the moving points may be strays.
  static constexpr double kStrayShare = 0.005;
  /// The desk is looked for within so many times the size of what moves.
  static constexpr double kDeskReach = 2;
  /// Its readings are smooth to within this share of their depth.
  static constexpr double kDeskNoiseShare = 0.004;
  /// Its normal leans toward the camera's up by at least this cosine, and a wall's does not.
  static constexpr double kLeastUpCosine = 0.2;
  /// The region is so much wider and higher than what was seen to turn, which lacks the tips of
  /// thin parts.
  static constexpr double kMargin = 1.35;
};

constexpr std::string_view kTurntableNote =
    "the camera stands still, so what turns before it is tracked; z is up from the desk";

struct Turntable {
  /// A world whose z is the desk's normal, so that a box along its axes can leave out the desk.
  Pose world_from_camera;
  /// The space that the object sweeps, above the desk.
  Region region;
};

/// The readings that lie before what another view shows in their cell. Outlines flicker, so the
/// same must hold for the cells beside them.
std::vector<Double3> movingPoints(std::span<const CoarseView> views) {
  const ViewGrid& grid = views[0].grid;
  std::vector<double> farthest_m(grid.cells());
  for (const CoarseView& view : views) {
    for (int cell = 0; cell < grid.cells(); ++cell)
      farthest_m[cell] = std::max(farthest_m[cell], view.depthM(cell));
  }
  std::vector<Double3> points_m;
  for (const CoarseView& view : views) {
    const auto moves = [&](int cell) {
      const double depth_m = view.depthM(cell);
      return depth_m > 0 && depth_m + SteadyView::toleranceM(grid, depth_m) < farthest_m[cell];
    };
    for (int cell = 0; cell < grid.cells(); ++cell) {
      const auto moves_beside = [&](const auto& step) {
        return moves(grid.cellBeside(cell, step[0], step[1]));
      };
      if (moves(cell) && std::ranges::all_of(kGridSteps, moves_beside))
        points_m.push_back(view.points_m[cell].as<double>());
    }
  }
  return points_m;
}

bool standsStill(const SteadyView& view, std::span<const Double3> moving_m) {
  const ViewGrid& grid = view.usual.grid;
  const auto on_border = std::ranges::count_if(moving_m, [&](Double3 point_m) {
    return grid.isOnBorder(std::max(grid.cellToward(point_m), 0));
  });
  return view.count(SteadyView::Cell::kSteady) >=
             TurntableRule::kLeastSteady * (grid.cells() - view.count(SteadyView::Cell::kEmpty)) &&
         static_cast<double>(on_border) <=
             TurntableRule::kMostOnBorder * static_cast<double>(moving_m.size());
}

Bounds boundsOfBulk(std::span<const Double3> points_m, const Pose& frame_from_points) {
  std::array<double, 3> least_m{};
  std::array<double, 3> most_m{};
  std::vector<double> along_m(points_m.size());
  for (int axis = 0; axis < 3; ++axis) {
    for (size_t i = 0; i < points_m.size(); ++i)
      along_m[i] = (frame_from_points * points_m[i])[axis];
    least_m[axis] = percentileOf(along_m, TurntableRule::kStrayShare);
    most_m[axis] = percentileOf(along_m, 1 - TurntableRule::kStrayShare);
  }
  return {vectorOf(least_m), vectorOf(most_m)};
}

/// The largest level plane around what moves, in the camera's frame.
std::optional<Backdrop> findDesk(const SteadyView& view, const Bounds& moving) {
  constexpr int kSpan = 2;
  const ViewGrid& grid = view.usual.grid;
  const auto point_m = [&](int cell) { return view.usual.points_m[cell].as<double>(); };
  std::vector<PlaneSample> samples;
  for (int cell = 0; cell < grid.cells(); ++cell) {
    const int right = grid.cellBeside(cell, kSpan, 0);
    const int below = grid.cellBeside(cell, 0, kSpan);
    if (!view.isSteady(cell) || !view.isSteady(right) || !view.isSteady(below) ||
        length(point_m(cell) - moving.centre()) > TurntableRule::kDeskReach * length(moving.size()))
      continue;
    const Double3 normal =
        normalized(cross(point_m(below) - point_m(cell), point_m(right) - point_m(cell)));
    samples.push_back({point_m(cell), normal, 1, true});
  }
  for (const Backdrop& plane :
       findPlanes(samples, TurntableRule::kDeskNoiseShare * moving.centre().z)) {
    if (-plane.normal.y > TurntableRule::kLeastUpCosine && plane.heightM(moving.centre()) > 0)
      return plane;
  }
  return std::nullopt;
}

/// The camera is above the world's origin, and looks along y.
Pose levelWorldFromCamera(const Backdrop& desk) {
  const Double3 ahead = normalized(cross(desk.normal, Double3{1, 0, 0}));
  return {{cross(ahead, desk.normal), ahead, desk.normal}, {0, 0, desk.heightM({})}};
}

/// Returns nothing unless the view stands still but for one part, on a level surface and away from
/// the borders. It uses no poses.
std::optional<Turntable> findTurntable(std::span<const FrameJob> jobs) {
  const std::vector<FrameJob> chosen = spreadEvenly(jobs, TurntableRule::kViews);
  std::vector<CoarseView> views;
  for (std::optional<CoarseView>& view : readCoarseViews(chosen, 4)) {
    if (view && (views.empty() || view->grid.fits(views[0].grid)))
      views.push_back(*std::move(view));
  }
  const std::vector<Double3> moving_m =
      views.empty() ? std::vector<Double3>() : movingPoints(views);
  if (moving_m.empty()) return std::nullopt;
  const SteadyView steady(views);
  if (!standsStill(steady, moving_m)) return std::nullopt;
  const std::optional<Backdrop> desk = findDesk(steady, boundsOfBulk(moving_m, {}));
  if (!desk) return std::nullopt;

  // What turns sweeps a cylinder, of which the camera sees the whole width and the near side.
  const Pose world_from_camera = levelWorldFromCamera(*desk);
  const Bounds swept = boundsOfBulk(moving_m, world_from_camera);
  const double radius_m = swept.size().x / 2;
  const Double3 foot_m{swept.centre().x, swept.min_m.y + radius_m, 0};
  // A round top looks still, and counts too.
  double top_m = swept.max_m.z;
  for (const Float3& point_m : views[0].points_m) {
    const Double3 way_m = world_from_camera * point_m.as<double>() - foot_m;
    if (length(Double3{way_m.x, way_m.y, 0}) < radius_m) top_m = std::max(top_m, way_m.z);
  }
  const double reach_m = TurntableRule::kMargin * radius_m;
  const auto to_millimetres = [](Double3 point_m) {
    return arrayOf(floorEach(point_m * 1000.0) / 1000.0);
  };
  return Turntable{
      world_from_camera,
      {to_millimetres(foot_m + Double3{-reach_m, -reach_m, 2 * desk->roughness_m}),
       to_millimetres(foot_m + Double3{reach_m, reach_m, TurntableRule::kMargin * top_m})}};
}

}  // namespace

bool followTurntable(Dataset& dataset, FusionPlan& plan) {
  const auto has_pose = [](const FrameSource& frame) { return frame.why_no_pose.empty(); };
  if (plan.datasets.size() > 1 || dataset.scans || std::ranges::any_of(dataset.frames, has_pose))
    return false;
  const std::optional<Turntable> turntable = findTurntable(plan.jobs);
  if (!turntable) return false;
  FrameSource& first = dataset.frames[frameIndexOf(plan.jobs[0])];
  first.world_from_sensor = turntable->world_from_camera;
  first.why_no_pose = {};
  if (!plan.settings.region) plan.settings.region = turntable->region;
  plan.followed_region = plan.settings.region;
  dataset.notes.emplace_back(kTurntableNote);
  return true;
}

bool followsTurntable(const FusionPlan& plan) {
  return std::ranges::any_of(plan.datasets, [](const auto& dataset) {
    return std::ranges::count(dataset->notes, kTurntableNote) > 0;
  });
}

}  // namespace tsdf
