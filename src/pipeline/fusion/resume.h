#pragma once

#include "pipeline/fusion/fusion.h"

namespace tsdf {

/// Opens the volume that a run is to add to, and takes from it the settings that `options` does not
/// set. `output` is where the sum will be saved. Throws InputError if the two cannot go together.
VolumeFile openToResume(const Path& path, const Path& output, FusionOptions& options);
/// Adds the stored volume to the run's map, and warns of what was perhaps not meant.
void addResumed(const VolumeFile& stored, Map& map, const Observer& observer);

/// Throws InputError unless a pose of the dataset ties a tracked path to the stored volume's world.
void requireFirstPoseToResume(const FusionPlan& plan, const Path& stored);

}  // namespace tsdf
