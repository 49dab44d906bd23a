#pragma once

// Which frames of its datasets a plan fuses, and which it holds out.

#include "pipeline/options/plan.h"

namespace tsdf {

/// Adds a job for each frame that `input` chooses. The dataset is the plan's last, and has its
/// range. Throws InputError if there is none.
void chooseFrames(const Dataset& dataset, const DatasetOptions& input, const Observer& observer,
                  FusionPlan& plan);

/// Has the jobs of one dataset take their poses from `path`, and drops those that then have none.
void follow(SensorPath path, const Dataset& dataset, FusionPlan& plan);

/// Returns whether frames are to be held out. Throws InputError if that takes none of them, or all.
bool checkHoldOut(const FusionPlan& plan);

/// Takes the frames that the options hold out from the jobs. Call it when the poses are final, so
/// that those frames have theirs too. Throws InputError if it leaves either side with none.
void setAsideHeldOut(FusionPlan& plan);

}  // namespace tsdf
