#include "pipeline/advice/path_check.h"

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "base/percentile.h"
#include "io/datasets/view_survey.h"
#include "pipeline/advice/view_fit.h"

namespace tsdf {
namespace {

struct PathLimits {
  static constexpr size_t kLeastFrames = 3;
  /// There are so many pairs of either kind. Revisits are looked for from more frames than that.
  static constexpr size_t kPairs = 6;
  static constexpr size_t kAnchors = 36;
  /// The views of a pair are about so far apart, as distanceBetween() counts, and still overlap
  /// well.
  static constexpr std::array kNearApart{0.2, 0.35};
  static constexpr double kRevisitApart = 0.45;
  static constexpr size_t kLeastPoints = 60;
  /// A narrower gap only blurs a surface, and good poses of real recordings leave as much.
  static constexpr double kImageGapM = 0.03;
  static constexpr double kScanGapM = 0.08;
  /// Fine voxels show a narrower gap, and coarse ones hide a wider one.
  static constexpr double kMostGapVoxels = 3;
  static constexpr double kLeastImageGapVoxels = 1;
  static constexpr double kLeastScanGapVoxels = 0.5;
  /// A cure must leave at most this share of a gap. A clock has one unknown, and cannot fit noise.
  static constexpr double kMostShareLeftByAligning = 0.35;
  static constexpr double kMostShareLeftByClock = 0.65;
  /// A clock shows only in the pairs whose speeds differ, so this share of a wide gap is a gain.
  static constexpr double kLeastGainByClock = 0.2;
  /// A cure must not work by losing the overlap.
  static constexpr double kLeastShareOfPoints = 0.7;
  /// The offsets that are tried.
  static constexpr int kMostOffsetMs = 300;
  static constexpr int kCoarseOffsetMs = 15;
};

struct JobPair {
  size_t own;
  size_t other;
  bool is_revisit;
};

/// Chooses pairs of frames by their poses.
class PairChooser {
 public:
  PairChooser(std::span<const FrameJob> jobs, double depth_m)
      : depth_m_(depth_m), are_scans_(jobs[0].dataset->scans.has_value()) {
    for (const FrameJob& job : jobs) poses_.push_back(job.worldFromSensor());
  }

  [[nodiscard]] std::vector<JobPair> pairs() const {
    std::vector<JobPair> chosen = revisits();
    const size_t count = std::min(PathLimits::kPairs, poses_.size() - 1);
    for (size_t i = 0; i < count; ++i) {
      const size_t own = (2 * i + 1) * (poses_.size() - 1) / (2 * count);
      chosen.push_back({own, firstApartFrom(own, PathLimits::kNearApart.at(i % 2)), false});
    }
    return chosen;
  }

 private:
  /// The way between two sensors as a share of the depth, and for cameras also the angle between
  /// their axes.
  [[nodiscard]] double distanceBetween(size_t a, size_t b) const {
    const double way = length(poses_[a].translation_m - poses_[b].translation_m) / depth_m_;
    constexpr Double3 kAxis{0, 0, 1};
    return are_scans_
               ? way
               : std::max(way, length(poses_[a].rotation * kAxis - poses_[b].rotation * kAxis));
  }

  /// The first later frame that is so far away, or else the last.
  [[nodiscard]] size_t firstApartFrom(size_t own, double apart) const {
    size_t other = std::min(own + 1, poses_.size() - 1);
    while (other + 1 < poses_.size() && distanceBetween(own, other) < apart) ++other;
    return other;
  }

  /// Of the pairs that the sensor left and came back to, those with the most frames in between.
  [[nodiscard]] std::vector<JobPair> revisits() const {
    std::vector<JobPair> found;
    const size_t anchors = std::min(PathLimits::kAnchors, poses_.size());
    for (size_t i = 0; i < anchors; ++i) {
      const size_t own = i * poses_.size() / anchors;
      const size_t left = firstApartFrom(own, PathLimits::kRevisitApart);
      const auto is_near = [&](size_t other) {
        return distanceBetween(own, other) < PathLimits::kRevisitApart;
      };
      size_t other = poses_.size() - 1;
      while (other > left && !is_near(other)) --other;
      // That frame is at the edge of the last visit, so the nearest of that visit takes its place.
      while (other > left && distanceBetween(own, other - 1) < distanceBetween(own, other)) --other;
      if (other > left) found.push_back({own, other, true});
    }
    std::ranges::stable_sort(found, std::greater(),
                             [](const JobPair& pair) { return pair.other - pair.own; });
    found.resize(std::min(found.size(), PathLimits::kPairs));
    return found;
  }

  std::vector<Pose> poses_;
  double depth_m_;
  bool are_scans_;
};

struct FittedPair {
  JobPair jobs;
  ViewFit fit;
  ViewFit::Gap given;
};

/// The gap at another pose, or the given one if that pose loses the overlap.
double gapM(const FittedPair& pair, const Pose& other_from_own) {
  const ViewFit::Gap gap = pair.fit.gapAt(other_from_own);
  const bool overlaps = static_cast<double>(gap.points) >=
                        PathLimits::kLeastShareOfPoints * static_cast<double>(pair.given.points);
  return overlaps ? gap.distance_m : std::max(gap.distance_m, pair.given.distance_m);
}

std::string gapText(double gap_m) { return fixedText(100 * gap_m, 1) + " cm"; }

Message checkClock(std::span<const FittedPair> pairs, std::span<const FrameJob> jobs,
                   double least_gap_m) {
  const Dataset& dataset = *jobs[0].dataset;
  if (!dataset.body_at_time || !dataset.scans.value_or(CloudOptions{}).areInSensorFrame())
    return {};
  const auto mean_gap_m = [&](int offset_ms) {
    double sum_m = 0;
    for (const FittedPair& pair : pairs) {
      const auto pose_of = [&](size_t job) {
        const std::optional<Pose> body = dataset.body_at_time(
            jobs[job].source->time_s.value_or(0) + dataset.time_offset_s + offset_ms / 1000.0);
        return body ? std::optional(dataset.mounting.worldFromSensor(*body)) : std::nullopt;
      };
      const std::optional<Pose> own = pose_of(pair.jobs.own);
      const std::optional<Pose> other = pose_of(pair.jobs.other);
      sum_m += own && other && offset_ms != 0 ? gapM(pair, other->inverse() * *own)
                                              : pair.given.distance_m;
    }
    return sum_m / static_cast<double>(pairs.size());
  };
  const double given_m = mean_gap_m(0);
  const double enough_m = std::min(PathLimits::kMostShareLeftByClock * given_m,
                                   given_m - PathLimits::kLeastGainByClock * least_gap_m);
  if (enough_m <= 0) return {};
  const auto best_around = [&](int centre_ms, int reach_ms, int step_ms) {
    std::vector<std::pair<double, int>> tried(2 * reach_ms / step_ms + 1);
    parallelFor(tried.size(), [&](size_t i) {
      const int offset_ms = centre_ms - reach_ms + static_cast<int>(i) * step_ms;
      tried[i] = {mean_gap_m(offset_ms), offset_ms};
    });
    return std::ranges::min(tried);
  };
  const auto coarse = best_around(0, PathLimits::kMostOffsetMs, PathLimits::kCoarseOffsetMs);
  if (coarse.first >= given_m) return {};
  const auto [best_m, offset_ms] = best_around(coarse.second, PathLimits::kCoarseOffsetMs / 2, 1);
  if (best_m > enough_m) return {};
  return Message("the poses seem to be on another clock: views of one place are ", gapText(given_m),
                 " apart, and ", gapText(best_m), " with ",
                 Setting{"time-offset", fixedText(dataset.time_offset_s + offset_ms / 1000.0, 3)},
                 ".");
}

Message checkDrift(std::span<const FittedPair> pairs, double least_gap_m) {
  std::vector<double> aligned_m(pairs.size());
  parallelFor(pairs.size(), [&](size_t i) {
    const FittedPair& pair = pairs[i];
    aligned_m[i] = pair.given.distance_m < least_gap_m
                       ? pair.given.distance_m
                       : gapM(pair, pair.fit.aligned(pair.fit.givenOtherFromOwn()));
  });
  for (const bool of_revisits : {true, false}) {
    size_t count = 0;
    std::vector<double> before_m;
    std::vector<double> after_m;
    for (size_t i = 0; i < pairs.size(); ++i) {
      if (pairs[i].jobs.is_revisit != of_revisits) continue;
      ++count;
      if (pairs[i].given.distance_m < least_gap_m ||
          aligned_m[i] > PathLimits::kMostShareLeftByAligning * pairs[i].given.distance_m)
        continue;
      before_m.push_back(pairs[i].given.distance_m);
      after_m.push_back(aligned_m[i]);
    }
    // One pair may be of a door that was moved.
    if (before_m.size() < 2 || 2 * before_m.size() < count) continue;
    const std::string gap = gapText(medianOf(before_m));
    return Message(
        of_revisits
            ? concat("the poses drift: a second visit puts surfaces ", gap, " from the first")
            : concat("the poses are rough: nearby frames put surfaces ", gap, " apart"),
        ", and ", gapText(medianOf(after_m)), " once the views are aligned. Pass {refine}.");
  }
  return {};
}

/// Behind a turntable, the poses move and most of the view does not. Aligning would undo them.
bool standsStill(std::span<const FittedPair> pairs, double least_gap_m) {
  const auto is_still = [&](const FittedPair& pair) {
    return !pair.jobs.is_revisit && pair.given.distance_m >= least_gap_m &&
           gapM(pair, {}) < PathLimits::kMostShareLeftByAligning * pair.given.distance_m;
  };
  return 2 * std::ranges::count_if(pairs, is_still) >
         std::ranges::count(pairs, false,
                            [](const FittedPair& pair) { return pair.jobs.is_revisit; });
}

double wideGapM(bool of_scans, double voxel_size_m) {
  const double least_voxels =
      of_scans ? PathLimits::kLeastScanGapVoxels : PathLimits::kLeastImageGapVoxels;
  return std::clamp(of_scans ? PathLimits::kScanGapM : PathLimits::kImageGapM,
                    least_voxels * voxel_size_m, PathLimits::kMostGapVoxels * voxel_size_m);
}

double medianDepthM(const CoarseView& view) {
  std::vector<double> depths_m;
  for (int cell = 0; cell < view.grid.cells(); ++cell) {
    if (view.depthM(cell) > 0) depths_m.push_back(view.depthM(cell));
  }
  return medianOf(std::move(depths_m));
}

}  // namespace

PathFindings checkPath(std::span<const FrameJob> jobs, double voxel_size_m, size_t most_frames) {
  const auto lacks_pose = [](const FrameJob& job) { return !job.source->why_no_pose.empty(); };
  if (jobs.size() < PathLimits::kLeastFrames || most_frames == 0 ||
      std::ranges::any_of(jobs, lacks_pose))
    return {};
  const std::optional<CoarseView> middle = readCoarseViews(jobs.subspan(jobs.size() / 2, 1), 1)[0];
  const double depth_m = middle ? medianDepthM(*middle) : 0;
  if (depth_m == 0) return {};
  const std::vector<JobPair> chosen = PairChooser(jobs, depth_m).pairs();

  std::map<size_t, size_t> place_of_job;
  std::vector<FrameJob> wanted;
  for (const JobPair& pair : chosen) {
    for (const size_t job : {pair.own, pair.other}) {
      if (place_of_job.emplace(job, wanted.size()).second) wanted.push_back(jobs[job]);
    }
  }
  const std::vector<std::optional<CoarseView>> views = readCoarseViews(wanted, most_frames);
  std::vector<FittedPair> pairs;
  for (const JobPair& pair : chosen) {
    const std::optional<CoarseView>& own = views[place_of_job[pair.own]];
    const std::optional<CoarseView>& other = views[place_of_job[pair.other]];
    if (!own || !other) continue;
    const ViewFit fit(*own, *other);
    const ViewFit::Gap given = fit.gapAt(fit.givenOtherFromOwn());
    if (given.points >= PathLimits::kLeastPoints) pairs.push_back({pair, fit, given});
  }

  const double least_gap_m = wideGapM(jobs[0].dataset->scans.has_value(), voxel_size_m);
  if (pairs.size() < 2 || standsStill(pairs, least_gap_m)) return {};
  if (Message finding = checkClock(pairs, jobs, least_gap_m); !finding.empty())
    return {std::move(finding), {}};
  return {{}, checkDrift(pairs, least_gap_m)};
}

}  // namespace tsdf
