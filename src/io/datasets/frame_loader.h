#pragma once

#include "io/datasets/dataset.h"
#include "sensor/loaded_frame.h"
#include "sensor/raw_frame.h"

namespace tsdf {

/// One frame of a dataset, and what to take from it.
struct FrameJob {
  const Dataset* dataset;
  const FrameSource* source;
  DepthRange range;
  bool color;
  /// The job's index in the plan.
  size_t number = 0;
  Purpose purpose = Purpose::kFusing;
  /// Null if the frame has the pose that its dataset gives it.
  std::shared_ptr<const SensorPath> path{};
  /// Whether the frame is for Weighting::kSensor, and its noise as in a DepthImage.
  bool by_sensor = false;
  double noise_m = 0;
  /// The factor on its depths that refining found.
  double depth_scale = 1;
  /// Null unless the colours were balanced.
  std::shared_ptr<const ColorCorrection> color_correction{};

  /// The pose of any frame of the dataset, on the path that this job follows.
  [[nodiscard]] std::optional<Pose> poseOfFrame(size_t index) const {
    if (path) return path->world_from_sensors[index];
    const FrameSource& frame = dataset->frames[index];
    return frame.why_no_pose.empty() ? std::optional(frame.world_from_sensor) : std::nullopt;
  }
  [[nodiscard]] Pose worldFromSensor() const {
    return poseOfFrame(source - dataset->frames.data()).value_or(source->world_from_sensor);
  }
};

/// The frame's place in its dataset.
inline size_t frameIndexOf(const FrameJob& job) {
  return static_cast<size_t>(job.source - job.dataset->frames.data());
}

/// Decodes a frame's files, or takes them from the dataset's cache, and prepares them. Throws
/// InputError, unless the dataset skips bad frames. Any thread may call it.
void loadFrame(const FrameJob& job, LoadedFrame& loaded, CacheUse use = CacheUse::kTake);

}  // namespace tsdf
