#include "pipeline/posing/steady_turn.h"

#include <complex>

#include "base/parallel.h"
#include "base/percentile.h"
#include "base/spread.h"
#include "base/trigonometry.h"
#include "volume/blocks/summary.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

struct TurnRule {
  /// Slips slow a tracked turn, so this share of its steps may be slower than the true one.
  static constexpr double kSlowerShare = 0.7;
  /// A step is even if it is within this share of that speed.
  static constexpr double kEvenShare = 0.25;
  /// The search for the best turn first changes its speed by this share, and moves its axis by this
  /// share of the camera's distance. It halves both so many times.
  static constexpr double kSpeedStep = 0.04;
  static constexpr double kAxisStep = 0.01;
  static constexpr int kHalvings = 4;
  /// A path is judged by so many frames, with so many points of each.
  static constexpr size_t kViews = 16;
  static constexpr size_t kPoints = 600;
  static constexpr int kGridSide = 240;
  /// A frame saw through a point if all readings around it are farther by this share of the depth.
  static constexpr double kThroughShare = 0.02;
  /// Noise and outlines leave fewer conflicts than this share of the points.
  static constexpr double kHarmlessShare = 0.002;
  /// A steady turn must have at most this share of the tracked one's conflicts.
  static constexpr double kClearlyFewer = 0.5;
};

/// A point or a turn in the desk's plane.
using Flat = std::complex<double>;

/// These two give the same bits on every machine, which the library's do not.
double angleOf(Flat turn) {
  const double x = turn.real();
  const double y = turn.imag();
  // Half a turn has no direction, and counts as none.
  return y == 0 ? 0 : 2 * arcTangent(y / std::max(std::sqrt(x * x + y * y) + x, 1e-12));
}

Flat quotientOf(Flat a, Flat b) {
  return Flat(a.real() * b.real() + a.imag() * b.imag(),
              a.imag() * b.real() - a.real() * b.imag()) /
         (b.real() * b.real() + b.imag() * b.imag());
}

/// A turn about an upright axis, at one speed.
struct SteadyTurn {
  Flat axis_m;
  double rad_per_tick;

  [[nodiscard]] Pose after(double ticks) const {
    const auto [cosine, sine] = cosineAndSine(rad_per_tick * ticks);
    const Mat3<double> turn{{cosine, -sine, 0}, {sine, cosine, 0}, {0, 0, 1}};
    const Double3 centre_m{axis_m.real(), axis_m.imag(), 0};
    return {turn, centre_m - turn * centre_m};
  }
};

/// The frames that have poses, on a clock that counts seconds, or else frames.
struct TimedPath {
  std::vector<size_t> jobs;
  std::vector<double> ticks;
  std::vector<Pose> poses;

  TimedPath(const JobPoses& tracked, const FusionPlan& plan) {
    const bool has_times = std::ranges::all_of(
        plan.jobs, [](const FrameJob& job) { return job.source->time_s.has_value(); });
    for (const FrameJob& job : plan.jobs) {
      const std::optional<Pose>& pose = tracked[job.number];
      if (!pose) continue;
      jobs.push_back(job.number);
      ticks.push_back(has_times ? job.source->time_s.value_or(0)
                                : static_cast<double>(frameIndexOf(job)));
      poses.push_back(*pose);
    }
  }

  [[nodiscard]] std::vector<Pose> posesOn(const SteadyTurn& turn) const {
    std::vector<Pose> steady;
    steady.reserve(ticks.size());
    for (const double tick : ticks) steady.push_back(turn.after(tick - ticks[0]) * poses[0]);
    return steady;
  }
};

/// Returns the steady turn that the even steps show, or nothing if they show no turn.
std::optional<SteadyTurn> turnOfEvenSteps(const TimedPath& path) {
  struct Step {
    Flat turn;
    Flat shift_m;
    double rad_per_tick;
  };
  std::vector<Step> steps;
  for (size_t i = 1; i < path.poses.size(); ++i) {
    if (path.ticks[i] == path.ticks[i - 1]) continue;
    // This is the step as if it were the first, in the world that the desk is level in.
    const Pose motion =
        path.poses[0] * path.poses[i - 1].inverse() * path.poses[i] * path.poses[0].inverse();
    const Flat turn{motion.rotation.x.x, motion.rotation.y.x};
    steps.push_back({turn,
                     {motion.translation_m.x, motion.translation_m.y},
                     angleOf(turn) / (path.ticks[i] - path.ticks[i - 1])});
  }
  if (steps.empty()) return std::nullopt;
  std::ranges::stable_sort(steps, {},
                           [](const Step& step) { return std::fabs(step.rad_per_tick); });
  const double usual =
      steps[static_cast<size_t>(TurnRule::kSlowerShare * static_cast<double>(steps.size()))]
          .rad_per_tick;
  std::erase_if(steps, [&](const Step& step) {
    return std::fabs(step.rad_per_tick - usual) > TurnRule::kEvenShare * std::fabs(usual);
  });
  if (usual == 0) return std::nullopt;
  Flat shifts_m;
  Flat levers;
  for (const Step& step : steps) {
    shifts_m += step.shift_m;
    levers += 1.0 - step.turn;
  }
  return SteadyTurn{quotientOf(shifts_m, levers), steps[steps.size() / 2].rad_per_tick};
}

/// Judges paths by how often one frame sees through what another shows of the object.
class ConflictMeter {
 public:
  ConflictMeter(const TimedPath& path, const FusionPlan& plan) {
    const Bounds swept = boundsOf(plan.followed_region).value_or(Bounds());
    LoadedFrame loaded;
    for (const size_t i :
         spreadEvenly(std::views::iota(size_t{0}, path.jobs.size()), TurnRule::kViews)) {
      FrameJob job = plan.jobs[path.jobs[i]];
      job.color = false;
      loadFrame(job, loaded);
      if (loaded.failure.empty()) views_.push_back(viewOf(i, loaded.frame, path.poses[0], swept));
    }
  }

  /// The share of the points that a frame sees through, over all pairs of frames.
  [[nodiscard]] double shareOn(std::span<const Pose> poses) const {
    double conflicts = 0;
    double points = 0;
    for (const View& source : views_) {
      for (const View& target : views_) {
        const Pose target_from_source = poses[target.index].inverse() * poses[source.index];
        for (const Double3& point_m : source.points_m)
          conflicts += target.seesThrough(target_from_source * point_m) ? 1 : 0;
        points += static_cast<double>(source.points_m.size());
      }
    }
    return conflicts / std::max(points, 1.0);
  }

 private:
  struct View {
    size_t index;
    /// The size and the camera of a grid of the frame's pixels.
    DepthFrame grid;
    /// For each cell, the nearest reading of it and its neighbours, or infinity.
    std::vector<float> nearest_m;
    std::vector<Double3> points_m{};

    [[nodiscard]] bool seesThrough(Double3 point_m) const {
      const int cell = pixelToward(point_m, grid);
      return cell >= 0 && std::isfinite(nearest_m[cell]) &&
             nearest_m[cell] > point_m.z * (1 + TurnRule::kThroughShare);
    }

    void addReading(int column, int row, float depth_m) {
      for (int y = std::max(row - 1, 0); y <= std::min(row + 1, grid.height - 1); ++y) {
        for (int x = std::max(column - 1, 0); x <= std::min(column + 1, grid.width - 1); ++x)
          nearest_m[y * grid.width + x] = std::min(nearest_m[y * grid.width + x], depth_m);
      }
    }
  };

  /// The camera stands still, so the object is in the swept box by the first pose in every frame.
  static View viewOf(size_t index, const DepthFrame& frame, const Pose& world_from_camera,
                     const Bounds& swept) {
    const int stride = std::max(frame.height / TurnRule::kGridSide, 1);
    const int first = stride / 2;
    const auto& [fx, fy, cx, cy] = frame.intrinsics;
    DepthFrame grid;
    grid.width = frame.width / stride + 1;
    grid.height = frame.height / stride + 1;
    grid.intrinsics = {fx / stride, fy / stride, (cx - first) / stride, (cy - first) / stride};
    View view{index, grid, std::vector<float>(grid.pixels(), INFINITY)};
    forEachReadingOnGrid(frame, stride, [&](int column, int row, double depth_m) {
      view.addReading(column / stride, row / stride, static_cast<float>(depth_m));
      const Double3 point_m = rayOf(frame.intrinsics, column, row) * depth_m;
      if (swept.holds(world_from_camera * point_m)) view.points_m.push_back(point_m);
    });
    view.points_m = spreadEvenly(view.points_m, TurnRule::kPoints);
    return view;
  }

  std::vector<View> views_;
};

/// A pattern search (Hooke and Jeeves 1961) for the speed and the axis with the fewest conflicts.
SteadyTurn bestTurnNear(SteadyTurn turn, const TimedPath& path, const ConflictMeter& meter) {
  const Double3& camera_m = path.poses[0].translation_m;
  const double distance_m = length(camera_m - Double3{turn.axis_m.real(), turn.axis_m.imag(), 0});
  for (int halvings = 0; halvings <= TurnRule::kHalvings;) {
    // The turn itself comes first, and so wins a tie.
    std::vector<SteadyTurn> trials{turn};
    for (const double sign : {1, -1}) {
      const double step = std::ldexp(sign, -halvings);
      const double shift_m = step * TurnRule::kAxisStep * distance_m;
      trials.push_back({turn.axis_m, turn.rad_per_tick * (1 + step * TurnRule::kSpeedStep)});
      trials.push_back({turn.axis_m + Flat(shift_m, 0), turn.rad_per_tick});
      trials.push_back({turn.axis_m + Flat(0, shift_m), turn.rad_per_tick});
    }
    std::vector<double> shares(trials.size());
    parallelFor(trials.size(),
                [&](size_t i) { shares[i] = meter.shareOn(path.posesOn(trials[i])); });
    const auto best = std::ranges::min_element(shares) - shares.begin();
    turn = trials[best];
    if (best == 0) ++halvings;
  }
  return turn;
}

}  // namespace

JobPoses withoutSlips(JobPoses tracked, const FusionPlan& plan, const Observer& observer) {
  const TimedPath path(tracked, plan);
  const std::optional<SteadyTurn> turn = turnOfEvenSteps(path);
  if (!turn) return tracked;
  const ConflictMeter meter(path, plan);
  double conflicts = meter.shareOn(path.poses);
  const std::vector<Pose> steady = path.posesOn(bestTurnNear(*turn, path, meter));
  const double of_steady = meter.shareOn(steady);
  if (of_steady < TurnRule::kClearlyFewer * conflicts) {
    for (size_t i = 0; i < steady.size(); ++i) tracked[path.jobs[i]] = steady[i];
    conflicts = of_steady;
  }
  if (conflicts > TurnRule::kHarmlessShare) {
    observer.warn(Message(
        plan.datasets[0]->path,
        ": tracking has slipped on the turntable, so parts of the object may be doubled or lost. "
        "Turn it at a steady speed, or put something with corners on it beside the object."));
  }
  return tracked;
}

}  // namespace tsdf
