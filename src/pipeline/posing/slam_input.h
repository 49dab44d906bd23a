#pragma once

#include "pipeline/posing/pose_checkpoint.h"
#include "slam/frame_store.h"

namespace tsdf {

/// A plan's frames, as the solver takes them. A frame's number in the store is that of its job.
struct SlamInput {
  FrameStore frames;
  /// For each frame of the store. A cloud's sensor need not be at its file's origin, so a frame's
  /// pose may differ from its source's.
  std::vector<Pose> sensor_from_sources{};
  /// Why a job was skipped as bad, by its number.
  std::map<size_t, Message> failures{};

  /// The poses that the jobs give the frames of the store.
  [[nodiscard]] std::vector<Pose> givenPoses(const FusionPlan& plan) const;
};

/// Reads each frame once, or takes it from the checkpoint, and crops it to the plan's region.
/// `color_from_depths` is empty, or has the place of each job's photo, in place of its dataset's.
SlamInput readSlamInput(const FusionPlan& plan, const FusionOptions& options,
                        const PoseCheckpoint& checkpoint, const Observer& observer,
                        std::span<const Pose> color_from_depths = {});

}  // namespace tsdf
