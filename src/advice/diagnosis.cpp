#include "advice/diagnosis.h"

#include <algorithm>

#include "base/parallel.h"
#include "datasets/trajectory.h"
#include "sources/frame_survey.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// The check reads a few pairs of frames first, and more only if those disagree.
constexpr size_t kFirstPairs = 3;
constexpr size_t kAllPairs = 12;
constexpr int kSamplesPerSide = 24;
/// Two depths of one surface differ by less than this share.
constexpr double kTolerance = 0.015;

/// Another way to read a dataset. Each flag reverses what was done.
struct Change {
  bool quaternions = false;
  bool invert = false;
  bool axes = false;
  bool flip_rows = false;
  double units_per_m = 0;  ///< 0 keeps the dataset's scale.
};

/// What became of points that one frame saw, in the other's image.
struct Votes {
  double points = 0;
  double agreeing = 0;
  /// The points that lie where the other frame saw empty space.
  double floating = 0;
};

using Pair = std::array<LoadedFrame, 2>;

DepthFrame changed(DepthFrame frame, const Change& change, const Dataset& dataset) {
  Pose pose = frame.world_from_camera * dataset.body_from_sensor.inverse();
  if (change.quaternions) {
    const bool inverted = dataset.options.invert_poses;
    if (inverted) pose = pose.inverse();
    Quaternion rotation = withWFirst(Quaternion::of(pose.rotation));
    // Three shifts of four numbers undo one.
    if (dataset.options.quaternion_order == QuaternionOrder::kWxyz)
      rotation = withWFirst(withWFirst(rotation));
    pose.rotation = rotation.rotation();
    if (inverted) pose = pose.inverse();
  }
  frame.world_from_camera = (change.invert ? pose.inverse() : pose) * dataset.body_from_sensor *
                            (change.axes ? kOpenGlFromOpenCv : Pose{});
  if (change.flip_rows) frame.intrinsics.fy = -frame.intrinsics.fy;
  if (change.units_per_m > 0) frame.units_per_m = change.units_per_m;
  return frame;
}

/// Calls `visit(point_m)` for the readings on a sparse grid, in the camera's frame.
template <typename Visit>
void samplePoints(const DepthFrame& frame, const Visit& visit) {
  const DepthView view = readingsOf(frame);
  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  const int stride = std::max(std::max(frame.width, frame.height) / kSamplesPerSide, 1);
  for (int row = stride / 2; row < frame.height; row += stride) {
    for (int column = stride / 2; column < frame.width; column += stride) {
      const float raw = rawAt(view, row * frame.width + column);
      if (isReading(view, raw))
        visit(Double3{(column - cx) / fx, (row - cy) / fy, 1} * (raw / frame.units_per_m));
    }
  }
}

void vote(const DepthFrame& from, const DepthFrame& to, Votes& votes) {
  const Pose to_from_from = to.world_from_camera.inverse() * from.world_from_camera;
  const DepthView view = readingsOf(to);
  samplePoints(from, [&](Double3 seen_m) {
    ++votes.points;
    const Double3 point_m = to_from_from * seen_m;
    const double u = to.intrinsics.fx * point_m.x / point_m.z + to.intrinsics.cx + 0.5;
    const double v = to.intrinsics.fy * point_m.y / point_m.z + to.intrinsics.cy + 0.5;
    if (!(point_m.z > 0 && u >= 0 && u < to.width && v >= 0 && v < to.height)) return;
    // From opposite sides, two cameras do not see the same surface.
    if (dot(point_m, point_m - to_from_from.translation_m) <= 0) return;
    const float raw = rawAt(view, static_cast<int>(v) * to.width + static_cast<int>(u));
    if (!isReading(view, raw)) return;
    const double share = point_m.z * to.units_per_m / raw;
    if (std::fabs(share - 1) < kTolerance) ++votes.agreeing;
    if (share < 1 - 2 * kTolerance) ++votes.floating;
  });
}

Votes countVotes(std::span<const Pair> pairs, const Change& change, const Dataset& dataset) {
  Votes votes;
  for (const Pair& pair : pairs) {
    const DepthFrame a = changed(pair[0].frame, change, dataset);
    const DepthFrame b = changed(pair[1].frame, change, dataset);
    vote(a, b, votes);
    vote(b, a, votes);
  }
  return votes;
}

/// Finds a later frame that is 15 degrees or 0.6 m away, since frames that are nearly the same
/// agree under any convention. The angle between two poses is the same under all conventions.
size_t partnerOf(std::span<const FrameJob> jobs, size_t first) {
  constexpr double kTraceAt15Degrees = 2.932;
  const Pose& a = jobs[first].source->world_from_sensor;
  size_t second = first + 1;
  for (; second + 1 < jobs.size(); ++second) {
    const Pose& b = jobs[second].source->world_from_sensor;
    const double trace = dot(a.rotation.x, b.rotation.x) + dot(a.rotation.y, b.rotation.y) +
                         dot(a.rotation.z, b.rotation.z);
    if (trace < kTraceAt15Degrees || length(a.translation_m - b.translation_m) > 0.6) break;
  }
  return second;
}

std::vector<Pair> loadPairs(std::span<const FrameJob> jobs, size_t count) {
  std::vector<Pair> pairs(std::min(count, jobs.size() - 1));
  parallelFor(2 * pairs.size(), [&](size_t i) {
    const size_t first = i / 2 * (jobs.size() - 1) / pairs.size();
    const FrameJob& job = jobs[i % 2 == 0 ? first : partnerOf(jobs, first)];
    LoadedFrame& loaded = pairs[i / 2][i % 2];
    try {
      loadFrame({job.dataset, job.source, {}, false}, loaded, CacheUse::kKeep);
    } catch (const InputError& error) {
      // The fusion reports this error later, in the frames' order.
      loaded.failure = error.message();
    }
  });
  std::erase_if(
      pairs, [](const Pair& pair) { return !pair[0].failure.empty() || !pair[1].failure.empty(); });
  return pairs;
}

/// Lists the other ways to read the dataset, the simplest first.
std::vector<Change> changesToTry(const Dataset& dataset, const Votes& as_read) {
  std::vector<Change> changes;
  for (const int bits : {2, 4, 1, 6, 3, 5, 7}) {
    if ((bits & 1) == 0 || dataset.has_quaternions)
      changes.push_back({(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0});
  }
  changes.push_back({.flip_rows = true});
  for (const double scale : {1000, 4000, 5000}) changes.push_back({.units_per_m = scale});
  // Extreme scales are tried only if points float: large depths make any two frames overlap.
  if (as_read.floating < 0.02 * as_read.points) return changes;
  for (const double scale : {1, 100, 256, 10000}) changes.push_back({.units_per_m = scale});
  return changes;
}

Message optionsFor(const Change& change, const Dataset& dataset, const Intrinsics& k) {
  const DatasetOptions& given = dataset.options;
  Message all;
  const auto add = [&](const Message& more) {
    all = all.empty() ? more : Message(all, " and ", more);
  };
  if (change.quaternions)
    add(Setting{"quaternion-order",
                given.quaternion_order == QuaternionOrder::kXyzw ? "wxyz" : "xyzw"});
  if (change.invert)
    add(given.invert_poses ? Message("no {invert-poses}") : Message("{invert-poses}"));
  if (change.axes)
    add(Setting{"camera-axes", dataset.axes == CameraAxes::kOpenCv ? "opengl" : "opencv"});
  if (change.flip_rows) add(Setting{"intrinsics", concat(k.fx, ",", -k.fy, ",", k.cx, ",", k.cy)});
  if (change.units_per_m > 0) add(Setting{"depth-scale", toText(change.units_per_m)});
  return all;
}

bool isClearlyBetter(const Votes& votes, const Votes& as_read) {
  if (votes.agreeing < std::max(20.0, 3 * votes.floating)) return false;
  const double margin = 0.03 * votes.points;
  return votes.agreeing > 1.5 * as_read.agreeing + margin ||
         (as_read.floating > as_read.agreeing && votes.agreeing > margin);
}

Message checkAgreement(std::span<const Pair> pairs, const Dataset& dataset) {
  const Votes as_read = countVotes(pairs, {}, dataset);
  std::optional<Change> best;
  Votes best_votes = as_read;
  for (const Change& change : changesToTry(dataset, as_read)) {
    const Votes votes = countVotes(pairs, change, dataset);
    if (!isClearlyBetter(votes, as_read) || votes.agreeing < 1.2 * best_votes.agreeing) continue;
    best = change;
    best_votes = votes;
  }
  if (!best) return {};
  const auto percent = [](const Votes& votes) {
    return fixedText(100 * votes.agreeing / votes.points, 0);
  };
  return Message("the views disagree: ", percent(as_read),
                 "% of the points sampled meet the surface in a nearby frame. It fits better, at ",
                 percent(best_votes), "%, with ",
                 optionsFor(*best, dataset, pairs[0][0].frame.intrinsics), ".");
}

/// Metres that were read as millimetres put the whole scene inside the lens.
Message checkScale(const DepthFrame& frame) {
  size_t points = 0;
  size_t too_near = 0;
  samplePoints(frame, [&](Double3 point_m) {
    ++points;
    too_near += point_m.z < 0.02 ? 1 : 0;
  });
  if (frame.type != DepthType::kFloat32 || frame.units_per_m < 100 || 2 * too_near <= points)
    return {};
  return Message("most depths are under 2 cm, since the depth scale is ", frame.units_per_m,
                 " per metre; {depth-scale 1} is likely.");
}

/// A range that the user did not choose, and that drops most of the data, hints at a wrong scale.
Message checkRange(const DepthFrame& frame, const FrameJob& job, const Dataset& dataset) {
  if (job.range.max_m != dataset.default_range.max_m) return {};
  DepthSurvey survey;
  samplePoints(frame, [&](Double3 point_m) { survey.depths_m.push_back(point_m.z); });
  std::ranges::sort(survey.depths_m);
  if (survey.depths_m.empty() || survey.percentileM(0.4) <= job.range.max_m) return {};
  return Message(
      "the median depth is ", survey.percentileM(0.5), " m, so most readings are beyond ",
      job.range.max_m,
      " m and are dropped. Check {depth-scale} (TUM and ICL-NUIM use 5000), or raise {max-depth}.");
}

Message diagnose(std::span<const FrameJob> jobs, const Dataset& dataset, size_t most_frames) {
  const size_t first_pairs = std::min(kFirstPairs, most_frames / 2);
  const std::vector<Pair> pairs = loadPairs(jobs, first_pairs);
  if (pairs.empty()) return {};
  if (Message finding = checkScale(pairs[0][0].frame); !finding.empty()) return finding;
  const Votes votes = countVotes(pairs, {}, dataset);
  if (4 * votes.agreeing <= votes.points || !checkAgreement(pairs, dataset).empty()) {
    const size_t more_pairs = std::min(kAllPairs, most_frames / 2 - first_pairs);
    Message finding = more_pairs > first_pairs
                          ? checkAgreement(loadPairs(jobs, more_pairs), dataset)
                          : checkAgreement(pairs, dataset);
    if (!finding.empty()) return finding;
  }
  return checkRange(pairs[0][0].frame, jobs[0], dataset);
}

}  // namespace

void checkConventions(const FusionPlan& plan, const Observer& observer, size_t most_frames) {
  for (const auto& dataset : plan.datasets) {
    const auto is_its_own = [&](const FrameJob& job) { return job.dataset == dataset.get(); };
    const auto first = std::ranges::find_if(plan.jobs, is_its_own);
    const std::span<const FrameJob> jobs(first,
                                         std::find_if_not(first, plan.jobs.end(), is_its_own));
    if (dataset->scans || jobs.size() < 2) continue;
    const Message finding = diagnose(jobs, *dataset, most_frames);
    if (!finding.empty()) observer.warn(Message(dataset->path, ": ", finding));
  }
}

}  // namespace tsdf
