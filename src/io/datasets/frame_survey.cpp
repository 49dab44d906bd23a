#include "io/datasets/frame_survey.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/percentile.h"
#include "base/spread.h"
#include "volume/blocks/key_index.h"
#include "volume/blocks/summary.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

/// Farther than this, a LiDAR's returns are too few and too far apart to form a surface.
double usefulReachM(double median_range_m) {
  return std::max(50.0, roundUpNicely(2 * median_range_m));
}

struct Sweep {
  std::vector<float> ranges_m;
  double median_m = 0;
  std::optional<Double3> sensor_m;

  [[nodiscard]] double shareNearerThan(double limit_m) const {
    const auto is_nearer = [&](float range_m) { return range_m < limit_m; };
    return static_cast<double>(std::ranges::count_if(ranges_m, is_nearer)) /
           static_cast<double>(ranges_m.size());
  }
};

/// What carries a sensor outdoors shows in every sweep, as near returns with empty space around
/// them. Returns 0 if there is no such thing.
double reachOfVehicleM(std::span<const Sweep> sweeps, double median_m) {
  const std::optional<Double3> start_m = sweeps.front().sensor_m;
  const bool stands_still = std::ranges::all_of(sweeps, [&](const Sweep& sweep) {
    return start_m && sweep.sensor_m && length(*sweep.sensor_m - *start_m) < 1;
  });
  if (median_m < 4 || stands_still) return 0;
  for (const double reach_m : {0.5, 1.0, 1.5, 2.0, 2.5}) {
    const auto shows_vehicle = [&](const Sweep& sweep) {
      const double inside = sweep.shareNearerThan(reach_m);
      const double around = sweep.shareNearerThan(reach_m + 0.5) - inside;
      return inside > 0.002 && around < std::max(0.001, 0.02 * inside);
    };
    if (std::ranges::all_of(sweeps, shows_vehicle)) return reach_m;
  }
  return 0;
}

/// The depths are those in the job's range, in no order.
DepthSurvey surveyFrame(FrameJob job) {
  constexpr size_t kMostReturns = 100000;
  job.color = false;
  LoadedFrame loaded;
  loadFrame(job, loaded, CacheUse::kKeep);
  DepthSurvey found{{}, loaded.masked_pixels, loaded.low_confidence_pixels, loaded.failure};
  if (loaded.scan) {
    for (const Float3& point_m : spreadEvenly(loaded.scan->points_m, kMostReturns))
      found.depths_m.push_back(length(point_m));
  } else if (loaded.failure.empty()) {
    sampleReadings(loaded.frame, 100, [&](double depth_m) { found.depths_m.push_back(depth_m); });
  }
  return found;
}

/// Joins what `survey_frame` finds in up to `most_frames`. The depths are in no order.
DepthSurvey surveySome(std::span<const FrameJob> jobs, size_t most_frames,
                       DepthSurvey (*survey_frame)(FrameJob)) {
  const std::vector<FrameJob> some = spreadEvenly(jobs, most_frames);
  std::vector<DepthSurvey> found(some.size());
  parallelForWithOrderedErrors(some.size(), [&](size_t i) { found[i] = survey_frame(some[i]); });
  DepthSurvey survey;
  for (const DepthSurvey& part : found) {
    survey.depths_m.insert(survey.depths_m.end(), part.depths_m.begin(), part.depths_m.end());
    survey.masked_pixels += part.masked_pixels;
    survey.low_confidence_pixels += part.low_confidence_pixels;
    if (survey.failure.empty()) survey.failure = part.failure;
  }
  return survey;
}

}  // namespace

double DepthSurvey::percentileM(double share) const {
  return depths_m[static_cast<size_t>(share * static_cast<double>(depths_m.size() - 1))];
}

DepthSurvey surveyDepths(std::span<const FrameJob> jobs, size_t most_frames) {
  DepthSurvey survey = surveySome(jobs, most_frames, [](FrameJob job) {
    job.range = {};
    return surveyFrame(std::move(job));
  });
  std::ranges::sort(survey.depths_m);
  return survey;
}

double typicalDepthM(std::span<const FrameJob> jobs) {
  const auto survey_if_sound = [](FrameJob job) {
    try {
      return surveyFrame(std::move(job));
    } catch (const InputError&) {
      // The run reports a bad file, if it is one of those that it uses.
      return DepthSurvey{};
    }
  };
  return medianOf(surveySome(jobs, kSurveyedFrames, survey_if_sound).depths_m);
}

double voxelSizeForSpacing(const LoadedScan& scan) {
  // Neither repeated points, such as dual returns, nor a few far strays say anything of spacing.
  std::vector<Float3> points_m = scan.points_m;
  std::ranges::sort(points_m, [](Float3 a, Float3 b) {
    return std::pair(dot(a, a), a) < std::pair(dot(b, b), b);
  });
  points_m.erase(std::unique(points_m.begin(), points_m.end()), points_m.end());
  points_m.resize(points_m.size() - points_m.size() / 100);
  if (points_m.size() < 2) return 0.01;
  const double reach_m = length(points_m.back());

  KeyIndex cells;
  const auto cells_of = [&](double side_m) {
    cells.reset(points_m.size());
    for (const Float3& point_m : points_m)
      cells.insert(packKey(floorToInt(point_m / static_cast<float>(side_m))));
    return static_cast<double>(cells.size());
  };
  double voxel_m = roundUpNicely(std::max(reach_m / 20000, 1e-6));
  const auto coarsen_while = [&](const auto& is_too_fine) {
    while (voxel_m < reach_m / 8 && is_too_fine()) voxel_m = roundUpNicely(1.5 * voxel_m);
  };
  // The least size at which points start to share voxels: then the surfels of neighbours overlap.
  constexpr double kMostVoxelsPerPoint = 0.85;
  coarsen_while([&] {
    return cells_of(voxel_m) > kMostVoxelsPerPoint * static_cast<double>(points_m.size());
  });
  // A dense clump, such as the returns from a car's own roof, ends that search while most voxels
  // still lie alone. They then make no surface.
  const auto voxels_per_patch = [&] { return cells_of(voxel_m) / cells_of(4 * voxel_m); };
  if (voxels_per_patch() < 2.1) coarsen_while([&] { return voxels_per_patch() < 2.6; });
  // Rings that do not meet have four voxels to a patch, and a surface has sixteen.
  const double useful_m = std::min(reach_m, usefulReachM(length(points_m[points_m.size() / 2])));
  // A LiDAR's noise is a few centimetres at any range, so a room takes coarser voxels for its size.
  const double enough_m = std::max(useful_m / 400, std::min(useful_m / 150, 0.05));
  if (scan.frame.viewing == Viewing::kFromOrigin)
    coarsen_while([&] { return voxel_m < enough_m && voxels_per_patch() < 6; });
  return voxel_m;
}

DepthRange rangeForSweeps(std::span<const FrameJob> jobs) {
  constexpr size_t kSurveyedScans = 3;
  // No LiDAR has more returns in a sweep. A survey scanner's far points are still dense.
  constexpr size_t kMostSweepPoints = 600000;
  if (jobs.size() < 2) return {};
  std::vector<Sweep> sweeps;
  const size_t count = std::min(jobs.size(), kSurveyedScans);
  for (size_t i = 0; i < count; ++i) {
    const FrameJob& job = jobs[i * (jobs.size() - 1) / (count - 1)];
    LoadedFrame loaded;
    try {
      loadFrame(job, loaded, CacheUse::kKeep);
    } catch (const InputError&) {
      // The run reports a bad file, if it is one of those that it fuses.
      continue;
    }
    if (!loaded.scan || loaded.scan->points_m.empty()) continue;
    const std::vector<Float3>& points_m = loaded.scan->points_m;
    if (loaded.scan->frame.viewing != Viewing::kFromOrigin || points_m.size() > kMostSweepPoints)
      return {};
    Sweep& sweep = sweeps.emplace_back();
    if (job.source->why_no_pose.empty()) sweep.sensor_m = loaded.scan->frame.sensorPositionM();
    for (const Float3& point_m : points_m) sweep.ranges_m.push_back(length(point_m));
    sweep.median_m = percentileOf(sweep.ranges_m, 0.5);
  }
  if (sweeps.empty()) return {};
  const double median_m = std::ranges::max(sweeps, {}, &Sweep::median_m).median_m;
  return {reachOfVehicleM(sweeps, median_m), usefulReachM(median_m)};
}

}  // namespace tsdf
