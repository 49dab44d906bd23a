#pragma once

// Some things keep their place in the view all through a recording: parts of a robot, the room
// around a turntable, and the black rim of the photos.

#include "pipeline/options/plan.h"

namespace tsdf {

/// Leaves out the parts of a robot, and keeps tracking from following a still background. The
/// dataset is the plan's last.
void allowForWhatStaysInView(Dataset& dataset, const FusionOptions& options,
                             const Observer& observer, FusionPlan& plan);

void allowForRim(Dataset& dataset);

}  // namespace tsdf
