#pragma once

#include "run/fusion.h"

namespace tsdf {

/// Opens the volume that a run is to add to, and takes from it the settings that `options` does not
/// set. `output` is where the sum will be saved. Throws InputError if the two cannot go together.
VolumeFile openToResume(const Path& path, const Path& output, FusionOptions& options);
/// Adds the stored volume to the run's map, and warns of what was perhaps not meant.
void addResumed(const VolumeFile& stored, Map& map, const Observer& observer);

/// Says what an interrupted fusion left in `volume`, which may be empty, and how to go on from
/// there.
std::string adviseOnResuming(const FusionPlan& plan, const FusionOptions& options,
                             const Fusion& fusion, const Path& volume);

/// Throws InputError unless a pose of the dataset ties a tracked path to the stored volume's world.
void requireFirstPoseToResume(const FusionPlan& plan, const Path& stored);

/// Says what is left of a run that was interrupted while it tracked or refined.
std::string adviseOnFindingPoses(const FusionOptions& options, bool poses_saved);

}  // namespace tsdf
