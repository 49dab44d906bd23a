#pragma once

// The command lines that finish a run which has ended early, to the result of the whole run.

#include "pipeline/call.h"
#include "pipeline/options/plan.h"
#include "pipeline/posing/pose_finding.h"

namespace tsdf {

/// A run that has ended early, and the files that hold its work.
struct UnfinishedRun {
  const FuseToFilesOptions& asked;
  const FusionOptions& options;
  const FusionPlan& plan;
  const PoseReport& poses;
  /// Whether the meshes that are still to be written need the frames, for a texture or to drop
  /// ghosts.
  bool meshes_need_frames = false;
  Path volume{};
  /// A pose file that holds the poses that were found, exactly. It is empty if none were.
  Path pose_file{};
};

/// The commands, one on each line, that add the plan's jobs from `first_job` on to the volume and
/// write the outputs.
std::string commandsToResume(const UnfinishedRun& run, size_t first_job);

/// The commands that make the meshes, the preview and the maps from the whole volume.
std::string commandsForOutputs(const UnfinishedRun& run);

}  // namespace tsdf
