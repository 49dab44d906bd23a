#include "pipeline/advice/view_agreement.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/spread.h"
#include "tsdf/errors.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

/// Two depths of one surface differ by less than this share.
constexpr double kTolerance = 0.015;
constexpr int kGridPointsPerSide = 80;
constexpr size_t kMostPointsPerView = 400;
constexpr size_t kLeastChangesPerPair = 20;
constexpr double kTraceAt5Degrees = 2.992;
constexpr double kTraceAt15Degrees = 2.932;

/// The trace of the rotation between two poses. It is the same under all axes.
double traceBetween(const Pose& a, const Pose& b) {
  return dot(a.rotation.x, b.rotation.x) + dot(a.rotation.y, b.rotation.y) +
         dot(a.rotation.z, b.rotation.z);
}

/// Finds a later frame that is 15 degrees or `apart_m` away, since frames that are nearly the same
/// agree under any convention.
size_t partnerOf(std::span<const Pose> poses, size_t first, double apart_m) {
  const Pose& a = poses[first];
  size_t second = first + 1;
  for (; second + 1 < poses.size(); ++second) {
    const Pose& b = poses[second];
    if (traceBetween(a, b) < kTraceAt15Degrees ||
        length(a.translation_m - b.translation_m) > apart_m)
      break;
  }
  return std::min(second, poses.size() - 1);
}

double farthestFromStartM(std::span<const Pose> poses) {
  double farthest_m = 0;
  for (const Pose& pose : poses)
    farthest_m = std::max(farthest_m, length(pose.translation_m - poses[0].translation_m));
  return farthest_m;
}

std::vector<Pose> posesOfJobs(std::span<const FrameJob> jobs) {
  std::vector<Pose> poses;
  for (const FrameJob& job : jobs) poses.push_back(job.worldFromSensor());
  return poses;
}

/// The depth that a frame has along the ray through a point in its camera's frame, or 0.
double depthToward(Double3 point_m, const DepthFrame& frame, const DepthView& readings) {
  const int pixel = pixelToward(point_m, frame);
  const float raw = pixel >= 0 ? rawAt(readings, pixel) : 0;
  return isReading(readings, raw) ? raw / frame.units_per_m : 0;
}

std::vector<Double3> pointsOnGrid(const DepthFrame& frame) {
  std::vector<Double3> points_m;

  const int stride = std::max(std::max(frame.width, frame.height) / kGridPointsPerSide, 1);
  forEachReadingOnGrid(frame, stride, [&](int column, int row, double depth_m) {
    points_m.push_back(rayOf(frame.intrinsics, column, row) * depth_m);
  });
  return points_m;
}

/// Keeps the points that are nearer than the same pixel of the other image. That leaves out a
/// floor that looks the same from all sides, and the wall behind a turntable.
std::vector<Double3> movedInFront(std::vector<Double3> points_m, const DepthFrame& other) {
  const DepthView readings = readingsOf(other);
  std::erase_if(points_m, [&](Double3 point_m) {
    return point_m.z >= (1 - 4 * kTolerance) * depthToward(point_m, other, readings);
  });
  return points_m;
}

void thinOut(std::vector<Double3>& points_m) {
  points_m = spreadEvenly(points_m, kMostPointsPerView);
}

void addVotes(const std::vector<Double3>& points_m, size_t stride, const Pose& to_from_from,
              const DepthFrame& to, Votes& votes) {
  const DepthView readings = readingsOf(to);
  for (size_t i = 0; i < points_m.size(); i += stride) {
    ++votes.points;
    const Double3 point_m = to_from_from * points_m[i];
    // From opposite sides, two cameras do not see the same surface.
    if (dot(point_m, point_m - to_from_from.translation_m) <= 0) continue;
    const double depth_m = depthToward(point_m, to, readings);
    if (depth_m == 0) continue;
    ++votes.overlapping;
    const double error = (point_m.z / depth_m - 1) / kTolerance;
    if (error < -2) ++votes.floating;
    if (std::fabs(error) >= 1) continue;
    ++votes.agreeing;
    votes.fit += 1 - error * error;
  }
}

}  // namespace

ViewPairs::ViewPairs(std::span<const FrameJob> jobs, size_t count, bool with_photos)
    : ViewPairs(posesOfJobs(jobs), count, [&](size_t frame, LoadedFrame& loaded) {
        const FrameJob& job = jobs[frame];
        // A video is decoded in order, so a frame from its middle would cost all those before it.
        const bool color = with_photos && job.color && !job.source->video_frame;
        loadFrame({job.dataset, job.source, {}, color, 0, Purpose::kFusing, job.path}, loaded,
                  CacheUse::kKeep);
      }) {}

ViewPairs::ViewPairs(std::span<const Pose> poses, size_t count, const Loader& load)
    : pairs_(std::min(count, std::max<size_t>(poses.size() - 1, 1))) {
  // Every other pair is spaced by the path's own size, since the poses may not be in metres.
  const double apart_m[] = {0.6, farthestFromStartM(poses) / 6};
  parallelFor(2 * pairs_.size(), [&](size_t i) {
    const size_t first = i / 2 * (poses.size() - 1) / pairs_.size();
    LoadedFrame& loaded = pairs_[i / 2][i % 2].loaded;
    try {
      load(i % 2 == 0 ? first : partnerOf(poses, first, apart_m[i / 2 % 2]), loaded);
    } catch (const InputError& error) {
      // The fusion reports this error later, in the frames' order.
      loaded.failure = error.message();
    }
  });
  std::erase_if(pairs_, [](const auto& pair) {
    return !pair[0].loaded.failure.empty() || !pair[1].loaded.failure.empty();
  });
  samplePoints();
}

void ViewPairs::samplePoints() {
  std::vector<std::vector<Double3>> moved_m;
  size_t changes = 0;
  for (auto& pair : pairs_) {
    for (const size_t side : {0, 1}) {
      pair[side].points_m = pointsOnGrid(pair[side].loaded.frame);
      changes +=
          moved_m.emplace_back(movedInFront(pair[side].points_m, pair[1 - side].loaded.frame))
              .size();
    }
  }
  shows_change_ = changes >= kLeastChangesPerPair * pairs_.size();
  std::vector<double> depths_m;
  for (size_t i = 0; i < moved_m.size(); ++i) {
    std::vector<Double3>& points_m = pairs_[i / 2][i % 2].points_m;
    if (shows_change_) points_m = std::move(moved_m[i]);
    thinOut(points_m);
    for (const Double3& point_m : points_m) depths_m.push_back(point_m.z);
  }
  std::ranges::sort(depths_m);
  if (!depths_m.empty()) median_depth_m_ = depths_m[depths_m.size() / 2];
}

Votes ViewPairs::vote(const Placing& place, size_t stride) const {
  Votes votes;
  for (const auto& [a, b] : pairs_) {
    const Pose b_from_a =
        place(b.loaded.frame.world_from_camera).inverse() * place(a.loaded.frame.world_from_camera);
    addVotes(a.points_m, stride, b_from_a, b.loaded.frame, votes);
    addVotes(b.points_m, stride, b_from_a.inverse(), a.loaded.frame, votes);
  }
  return votes;
}

void ViewPairs::forEachSharedPoint(const std::function<void(const SharedPoint&)>& visit) const {
  for (const auto& pair : pairs_) {
    const DepthFrame& a = pair[0].loaded.frame;
    const DepthFrame& b = pair[1].loaded.frame;
    const Pose b_from_a = b.world_from_camera.inverse() * a.world_from_camera;
    const DepthView readings = readingsOf(b);
    for (const Double3& in_a_m : pointsOnGrid(a)) {
      const Double3 in_b_m = b_from_a * in_a_m;
      if (std::fabs(depthToward(in_b_m, b, readings) - in_b_m.z) < kTolerance * in_b_m.z)
        visit({{&a, &b}, {in_a_m, in_b_m}});
    }
  }
}

double ViewPairs::baselineM(const Placing& place) const {
  double sum_m = 0;
  for (const auto& [a, b] : pairs_) {
    sum_m += length(place(a.loaded.frame.world_from_camera).translation_m -
                    place(b.loaded.frame.world_from_camera).translation_m);
  }
  return sum_m / static_cast<double>(pairs_.size());
}

bool ViewPairs::cameraMoves() const {
  return baselineM(std::identity()) > 0.05 * median_depth_m_ ||
         std::ranges::any_of(pairs_, [](const auto& pair) {
           return traceBetween(pair[0].loaded.frame.world_from_camera,
                               pair[1].loaded.frame.world_from_camera) < kTraceAt5Degrees;
         });
}

}  // namespace tsdf
