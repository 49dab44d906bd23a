#pragma once

#include "slam/edge.h"
#include "slam/field_alignment.h"
#include "slam/places.h"

namespace tsdf {

/// Whether a frame shows enough that another could not slide along it.
bool canHoldAnother(const SlamFrame& frame);

/// Places each frame as it comes, by aligning it to a bounded set of earlier ones. It never moves a
/// pose that it has given, so it closes no loops.
class LiveTracker {
 public:
  /// The first frame that is not empty gets the pose `start`. `odometry` is the sensor's pose in a
  /// world that may drift; only its motion from frame to frame counts. Throws InputError if images
  /// and scans are mixed.
  FoundPose track(SlamFrame frame, const Pose& start, const std::optional<Pose>& odometry = {});

 private:
  struct Placed {
    std::shared_ptr<const SlamFrame> frame;
    /// A sweep is aligned as if all of it were taken at its middle, where this is.
    Pose world_from_sensor;
  };

  [[nodiscard]] std::optional<Pose> follow(const SlamFrame& frame, const Pose& motion,
                                           bool has_odometry) const;
  /// Takes out what the nearest key frames have seen through, and then mends the pose.
  void eraseMovers(SlamFrame& frame, Pose& pose) const;
  [[nodiscard]] FoundPose relocalize(const SlamFrame& frame);
  /// Aligns the frame to the last one and the nearest key frames together.
  [[nodiscard]] FoundPose settle(const SlamFrame& frame, Pose pose, const Edge* odometry) const;
  /// The key frames, nearest first, with their ViewCentre distances.
  [[nodiscard]] std::vector<std::pair<double, size_t>> keysNear(const SlamFrame& frame,
                                                                const Pose& pose) const;
  /// The last motion carries the sensor across a slide, whose frames are lost. After a long one,
  /// only a known place near the carried pose ends that.
  void slideOn(SlamFrame frame, const Pose& pose);
  void moveOn(SlamFrame frame, const Pose& pose);

  std::vector<Placed> keys_;
  /// This is made when a frame is lost, and holds the first so many key frames.
  PlaceIndex places_;
  size_t keys_indexed_ = 0;
  Placed last_;
  std::optional<Pose> last_odometry_;
  /// From one frame to the next, in the frame of the first.
  std::optional<Pose> motion_;
  /// The frames since the last one, and the sliding ones that led up to it.
  size_t frames_lost_ = 0;
  size_t slides_ = 0;
  /// How far those may have carried the pose off, in typical depths.
  double adrift_ = 0;
};

}  // namespace tsdf
