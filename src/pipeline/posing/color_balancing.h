#pragma once

#include "pipeline/options/plan.h"

namespace tsdf {

/// Gives the jobs their corrections of colour, for the datasets whose options ask for that. Call it
/// when the poses and the colour camera are final. It reads every frame that has a pose, whichever
/// are fused, so that shards and resumed runs get the same corrections. Returns whether any job
/// got one.
bool balanceColors(FusionPlan& plan, const FusionOptions& options, const Observer& observer);

}  // namespace tsdf
