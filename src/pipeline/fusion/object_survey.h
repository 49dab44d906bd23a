#pragma once

// Finds the thing that the cameras circle ahead of a run, in a coarse volume of a few frames.

#include "pipeline/options/plan.h"

namespace tsdf {

/// Throws InputError unless the plan has a region, or its cameras circle something.
void requireOrbit(const FusionPlan& plan);

/// Gives the plan the region and the voxel size that suit the object, as far as the options leave
/// them open. Call it when the poses and the noise are final. Throws InputError if there is no
/// object.
void fitGridToObject(FusionPlan& plan, const FusionOptions& options, const Observer& observer);

}  // namespace tsdf
