#include "io/datasets/view_survey.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/platform.h"

namespace tsdf {
namespace {

struct SurveySizes {
  /// Most recordings show in their first few views that nothing is steady.
  static constexpr size_t kFirstViews = 4;
  static constexpr size_t kAllViews = 16;
  /// In fewer views, a thing may keep its depth by chance.
  static constexpr size_t kLeastViews = 6;
  static constexpr int kLeastSteadyCells = 6;
  /// Two views are of one place if a smaller share of their cells differs.
  static constexpr double kLeastDifference = 0.02;
  /// No LiDAR has more returns in a sweep.
  static constexpr size_t kMostSweepPoints = 600000;
};

std::optional<CoarseView> readCoarseView(FrameJob job) {
  job.color = false;
  LoadedFrame loaded;
  try {
    loadFrame(job, loaded, CacheUse::kKeep);
    if (loaded.failure.empty() && !loaded.scan) requireValid(loaded.frame);
  } catch (const InputError&) {
    // The run reports a bad file, if it is one of those that it fuses.
    return std::nullopt;
  }
  if (!loaded.failure.empty() || loaded.is_empty) return std::nullopt;
  if (loaded.scan && (loaded.scan->frame.viewing != Viewing::kFromOrigin ||
                      loaded.scan->points_m.size() > SurveySizes::kMostSweepPoints))
    return std::nullopt;
  return CoarseView::of(loaded);
}

/// The views, and the index of each in its dataset.
struct SurveyedViews {
  std::vector<CoarseView> views;
  std::vector<size_t> indices;

  void add(CoarseView view, size_t index) {
    views.push_back(std::move(view));
    indices.push_back(index);
  }

  void read(std::span<const FrameJob> jobs) {
    std::vector read = readCoarseViews(jobs, jobs[0].dataset->scans ? 1 : 4);
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (std::optional<CoarseView>& view = read[i];
          view && (views.empty() || view->grid.fits(views[0].grid)))
        add(std::move(*view), frameIndexOf(jobs[i]));
    }
  }
};

/// Whether a patch of cells is steady. Single ones are where two surfaces happen to cross.
bool hasSteadyPatch(const SteadyView& view) {
  const ViewGrid& grid = view.usual.grid;
  int count = 0;
  for (int cell = 0; cell < grid.cells(); ++cell) {
    if (!view.isSteady(cell) ||
        (grid.isOfScan() && view.usual.depthM(cell) > FixedParts::kScanReachM))
      continue;
    count +=
        view.isSteady(grid.cellBeside(cell, 1, 0)) || view.isSteady(grid.cellBeside(cell, 0, 1))
            ? 1
            : 0;
  }
  return count >= SurveySizes::kLeastSteadyCells;
}

bool areAlike(const CoarseView& a, const CoarseView& b) {
  int shared = 0;
  int differing = 0;
  const int cells = a.grid.cells();
  for (int cell = 0; cell < cells && differing < SurveySizes::kLeastDifference * cells; ++cell) {
    const double depth_m = a.depthM(cell);
    if (depth_m == 0 || b.depthM(cell) == 0) continue;
    ++shared;
    differing +=
        std::fabs(b.depthM(cell) - depth_m) > 2 * SteadyView::toleranceM(a.grid, depth_m) ? 1 : 0;
  }
  return differing < SurveySizes::kLeastDifference * shared;
}

/// A robot that waits for long would otherwise make all that it sees from there look steady.
SurveyedViews withoutRepeats(const SurveyedViews& all) {
  SurveyedViews distinct;
  for (size_t i = 0; i < all.views.size(); ++i) {
    const auto is_alike = [&](const CoarseView& earlier) {
      return areAlike(earlier, all.views[i]);
    };
    if (std::ranges::none_of(distinct.views, is_alike)) distinct.add(all.views[i], all.indices[i]);
  }
  return distinct;
}

/// The motions from the sampled frames, over 1, 2, 4 and more frames to either side.
std::vector<Motions> motionsAround(const Dataset& dataset, std::span<const size_t> indices) {
  const std::vector<FrameSource>& frames = dataset.frames;
  std::vector<Motions> motions;
  for (size_t step = 1; step < frames.size(); step *= 2) {
    Motions& of_step = motions.emplace_back();
    for (const size_t own : indices) {
      for (const size_t other : {own - step, own + step}) {
        if (other >= frames.size() || !frames[other].why_no_pose.empty()) continue;
        of_step.push_back(frames[other].world_from_sensor.inverse() *
                          frames[own].world_from_sensor);
      }
    }
    if (of_step.empty()) motions.pop_back();
  }
  return motions;
}

}  // namespace

std::vector<std::optional<CoarseView>> readCoarseViews(std::span<const FrameJob> jobs,
                                                       size_t at_a_time) {
  std::vector<std::optional<CoarseView>> views(jobs.size());
  for (size_t first = 0; first < jobs.size(); first += at_a_time) {
    parallelFor(std::min(at_a_time, jobs.size() - first),
                [&](size_t i) { views[first + i] = readCoarseView(jobs[first + i]); });
  }
  platform::trimHeap();
  return views;
}

ViewSurvey surveyView(const Dataset& dataset, double min_m) {
  std::vector<FrameJob> usable;
  for (const FrameSource& source : dataset.frames) {
    // For tracking, a scan is read as the sensor gave it.
    if (source.skip_reason.empty())
      usable.push_back({&dataset, &source, {.min_m = min_m}, false, 0, Purpose::kTracking});
  }
  if (usable.size() < SurveySizes::kLeastViews ||
      (dataset.scans && !dataset.scans->areInSensorFrame()))
    return {};
  const size_t count = std::min(usable.size(), SurveySizes::kAllViews);
  std::vector<FrameJob> first;
  std::vector<FrameJob> rest;
  for (size_t i = 0; i < count; ++i) {
    const bool is_first = i * SurveySizes::kFirstViews % count < SurveySizes::kFirstViews;
    (is_first ? first : rest).push_back(usable[(2 * i + 1) * usable.size() / (2 * count)]);
  }
  SurveyedViews sample;
  // A survey scanner's clouds are slow to read, and give no view.
  sample.read(std::span(first).first(2));
  if (sample.views.empty()) return {};
  sample.read(std::span(first).subspan(2));
  if (!hasSteadyPatch(SteadyView(sample.views))) return {};
  sample.read(rest);

  ViewSurvey survey;
  if (!dataset.scans && dataset.options.track)
    survey.change_in_still_view_m = findChangeInStillView(SteadyView(sample.views));
  sample = withoutRepeats(sample);
  if (sample.views.size() < SurveySizes::kLeastViews) return survey;
  const std::vector<Motions> motions =
      dataset.options.track ? std::vector<Motions>() : motionsAround(dataset, sample.indices);
  survey.fixed_parts = FixedParts::find(SteadyView(sample.views), motions);
  return survey;
}

}  // namespace tsdf
