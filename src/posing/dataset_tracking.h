#pragma once

// Tracking and refining over the frames of a plan.

#include "posing/pose_checkpoint.h"

namespace tsdf {

/// The observer has asked to stop.
struct Interrupted {};

/// Tracks the jobs that `progress` has no step for yet. Returns whether the scans had phases.
bool trackJobs(const FusionPlan& plan, const FusionOptions& options, const Observer& observer,
               PoseCheckpoint& checkpoint, PoseProgress& progress);

/// Its poses are those of the jobs' sources.
Refinement refineJobs(std::span<const FrameJob> jobs, const FusionOptions& options,
                      const Observer& observer);

}  // namespace tsdf
