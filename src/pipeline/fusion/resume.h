#pragma once

#include <optional>
#include <vector>
#include "pipeline/fusion/fusion.h"
#include "volume/store/disk_file.h"

namespace tsdf {

/// Opens the volume that a run is to add to, and takes from it the settings that `options` does not
/// set. `output` is where the sum will be saved. Throws InputError if the two cannot go together.
VolumeFile openToResume(const Path& path, const Path& output, FusionOptions& options);
/// Adds the stored volume to the run's map, and warns of what was perhaps not meant.
void addResumed(const VolumeFile& stored, Map& map, const Observer& observer);

/// Throws InputError unless a pose of the dataset ties a tracked path to the stored volume's world.
void requireFirstPoseToResume(const FusionPlan& plan, const Path& stored);

/// Locks a volume that is to be read and then replaced, for as long as the result lives. Call it
/// before reading. Does nothing unless `output` is one of `inputs`. Throws InputError if another
/// run has the lock.
[[nodiscard]] std::optional<DiskFile> lockForUpdate(const Path& output,
                                                    const std::vector<Path>& inputs);

}  // namespace tsdf
