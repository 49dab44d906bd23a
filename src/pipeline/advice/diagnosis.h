#pragma once

#include "pipeline/advice/view_agreement.h"
#include "pipeline/options/plan.h"

namespace tsdf {

/// Checks on a few pairs of each dataset's frames that they show the same surfaces. Warns, naming
/// the options, if another convention or clock fits clearly better, or refining would help. It
/// changes nothing, and holds at most `most_frames` frames at a time.
void checkConventions(const FusionPlan& plan, const Observer& observer, size_t most_frames);

/// The same check for frames that are not files. `reading` says how their poses and depths were
/// taken, and lists no frames. Returns the warning, or nothing.
Message checkPoses(std::span<const Pose> poses, const ViewPairs::Loader& load,
                   const Dataset& reading);

/// Says where the data of a fusion that stored no voxel was lost, and gives the cure.
Message explainEmptyVolume(const FusionPlan& plan);
/// The same for a volume with no surface, if that is because the depths are far too small.
Message explainTinyDepths(const FusionPlan& plan);

}  // namespace tsdf
