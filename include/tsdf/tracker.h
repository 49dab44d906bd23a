#pragma once

#include <memory>

#include "tsdf/errors.h"
#include "tsdf/frames.h"
#include "tsdf/settings.h"

namespace tsdf {

/// A pose that was found for a frame, and how well the frame fits there. It has the same bits on
/// every back end.
struct Alignment {
  Transform world_from_sensor;
  /// If true, the pose is only the best try. Do not fuse the frame.
  bool is_lost = true;
  /// The share of the frame's points that fall where the volume has been observed. For a Tracker,
  /// those that lie on the surface of an earlier frame.
  double overlap = 0;
  /// The share of those that lie within a voxel of its surface. For a Tracker, the share that no
  /// earlier frame contradicts.
  double agreement = 0;
};

/// Finds the poses of one sensor's frames as they come, by aligning each to those before it. Its
/// settings follow the data, and its memory is bounded. It closes no loops.
///
/// It keeps key frames of its own. To build a model, fuse the frames that are not lost into a
/// Volume. Any threads may call it, and the calls take turns.
class Tracker {
 public:
  explicit Tracker(BackendKind backend = BackendKind::kAuto);
  /// A tracker that was moved from throws InputError until it is assigned to.
  Tracker(Tracker&& other) noexcept;
  Tracker& operator=(Tracker&& other) noexcept;
  ~Tracker();

  /// The first frame that is not lost keeps its own pose, which so sets the world. The poses of
  /// later frames are ignored. After a lost frame, just go on: it looks for a place that it knows.
  ///
  /// `odometry` is null, or the sensor's pose from wheels or an IMU, in any world that is right
  /// from one frame to the next. Its motion is the first guess, and holds what the surface does
  /// not, as along a bare corridor.
  Alignment track(const DepthImage& image, const Transform* odometry = nullptr);
  /// `phases` is null, or has in host memory each point's time after that of the pose, in units of
  /// the time between scans. The motion during the sweep is then allowed for, as it is with no
  /// phases if the cloud has `point_times`.
  Alignment track(const PointCloud& cloud, const float* phases = nullptr,
                  const Transform* odometry = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tsdf
