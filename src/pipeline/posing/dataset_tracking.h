#pragma once

// Tracking and refining over the frames of a plan.

#include "base/stopping.h"
#include "pipeline/posing/pose_checkpoint.h"

namespace tsdf {

/// What tracking learned of the frames themselves.
struct TrackedFrames {
  bool has_phases = false;
  /// Why a job was skipped as bad, by its number.
  std::map<size_t, Message> failures;
};

/// Tracks the jobs that `progress` has no step for yet.
TrackedFrames trackJobs(const FusionPlan& plan, const FusionOptions& options,
                        const Observer& observer, PoseCheckpoint& checkpoint,
                        PoseProgress& progress);

/// Its poses are those of the jobs' sources.
Refinement refineJobs(std::span<const FrameJob> jobs, const FusionOptions& options,
                      const Observer& observer);

}  // namespace tsdf
