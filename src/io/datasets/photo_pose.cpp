#include "io/datasets/photo_pose.h"

#include "sensor/trajectory.h"
#include "slam/twist.h"

namespace tsdf {
namespace {

/// A motion that shifts things at 1 m by fewer pixels is not worth resampling the photo for.
constexpr double kLeastShiftPixels = 0.25;

/// A frame's pose, and its time after the job's frame.
struct Neighbour {
  double after_s;
  Pose world_from_sensor;
};

/// The next frame with a pose that is at least `least_s` away in time, or else the farthest. The
/// search goes forward with a `step` of 1, and back with -1.
std::optional<Neighbour> neighbourOf(const FrameJob& job, ptrdiff_t step, double least_s) {
  const std::vector<FrameSource>& frames = job.dataset->frames;
  std::optional<Neighbour> found;
  for (size_t i = frameIndexOf(job) + step; i < frames.size(); i += step) {
    const std::optional<Pose> pose = job.poseOfFrame(i);
    const double after_s = frames[i].time_s.value_or(NAN) - job.source->time_s.value_or(NAN);
    if (!pose || !frames[i].skip_reason.empty() || !(after_s * static_cast<double>(step) > 0))
      continue;
    found = {after_s, *pose};
    if (std::fabs(after_s) >= least_s) break;
  }
  return found;
}

/// Whether the dataset's trajectory says more of the way to `next` than the two frames' poses do.
/// One that only lists those, as a file of saved poses does, must give the bits that they give.
bool hasFinerTrajectory(const Dataset& dataset, double time_s,
                        const std::optional<Neighbour>& next) {
  if (!dataset.body_at_time) return false;
  return !dataset.timeline || !next ||
         dataset.timeline->hasPoseBetween(time_s, time_s + next->after_s);
}

std::optional<Pose> motionByTrajectory(const Dataset& dataset, double time_s, double delay_s) {
  const std::optional<Pose> at_depth = dataset.body_at_time(time_s);
  const std::optional<Pose> at_photo = dataset.body_at_time(time_s + delay_s);
  if (!at_depth || !at_photo) return std::nullopt;
  return dataset.mounting.worldFromSensor(*at_photo).inverse() *
         dataset.mounting.worldFromSensor(*at_depth);
}

/// The sensor moves on a parabola through its neighbours' poses. With only one it moves steadily,
/// also past the end of the path.
std::optional<Pose> motionByNeighbours(const Pose& world_from_sensor, double delay_s,
                                       const std::optional<Neighbour>& a,
                                       const std::optional<Neighbour>& b) {
  if (!a && !b) return std::nullopt;
  // Each neighbour's share is its Lagrange polynomial.
  const auto share_of = [&](const std::optional<Neighbour>& one,
                            const std::optional<Neighbour>& other) {
    if (!one) return Pose{};
    const double bend = other ? (delay_s - other->after_s) / (one->after_s - other->after_s) : 1;
    return scaledMotion(world_from_sensor.inverse() * one->world_from_sensor,
                        delay_s / one->after_s * bend);
  };
  return (share_of(a, b) * share_of(b, a)).inverse();
}

std::optional<Pose> motionInDelay(FrameJob job) {
  const Dataset& dataset = *job.dataset;
  const double delay_s = job.source->color_delay_s;
  if (job.path && job.path->is_given) job.path = nullptr;
  const std::optional<Pose> own = job.poseOfFrame(frameIndexOf(job));
  if (!own) return std::nullopt;
  const ptrdiff_t step = delay_s > 0 ? 1 : -1;
  const std::optional<Neighbour> next = neighbourOf(job, step, std::fabs(delay_s));
  const double time_s = job.source->time_s.value_or(0) + dataset.time_offset_s;
  if (!job.path && hasFinerTrajectory(dataset, time_s, next)) {
    if (const auto motion = motionByTrajectory(dataset, time_s, delay_s)) return motion;
  }
  return motionByNeighbours(*own, delay_s, next, neighbourOf(job, -step, std::fabs(delay_s)));
}

}  // namespace

std::optional<Pose> motionToPhoto(const FrameJob& job) {
  if (!job.dataset->motions_to_photos.empty())
    return job.dataset->motions_to_photos[frameIndexOf(job)];
  if (job.source->color_delay_s == 0) return std::nullopt;
  const std::optional<Pose> motion = motionInDelay(job);
  const double pixels_per_m = std::fabs(job.source->camera.intrinsics.fx);
  return motion && displacementM(*motion, {}, 1) * pixels_per_m >= kLeastShiftPixels ? motion
                                                                                     : std::nullopt;
}

Pose colorFromDepth(const FrameJob& job) {
  const std::optional<Pose> motion = motionToPhoto(job);
  return motion ? job.dataset->color_from_depth * *motion : job.dataset->color_from_depth;
}

}  // namespace tsdf
