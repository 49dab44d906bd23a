#pragma once

// What a fusion leaves when a signal or a late failure ends it. Nothing here replaces a finished
// file by a part.

#include "pipeline/next_commands.h"
#include "run/fusion.h"

namespace tsdf {

/// Sets `run.pose_file` to a file with the poses that were found, which it writes if there is none.
/// Returns what to tell the user, which is nothing if no poses were found.
std::string keepFoundPoses(UnfinishedRun& run, const Path& main_output);

/// Saves the poses that tracking has reached, unless a file has them. Returns what to tell the
/// user.
std::string keepPosesSoFar(const UnfinishedRun& run, const Path& main_output);

/// Saves the frames that were fused, and any poses that were found, unless a checkpoint has them.
/// Sets `run.volume` and returns what to tell the user.
std::string keepFusedPart(UnfinishedRun& run, const Fusion& fusion, const Path& main_output);

/// The same for a whole volume whose meshes or preview could not all be made. `run.volume` is the
/// file that holds it already, if there is one.
std::string keepWholeVolume(UnfinishedRun& run, const Fusion& fusion, const Path& main_output);

}  // namespace tsdf
