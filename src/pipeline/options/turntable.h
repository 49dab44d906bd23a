#pragma once

// A still camera before a turntable is tracked by what turns, so that needs a region before there
// are any poses.

#include "pipeline/options/plan.h"

namespace tsdf {

/// Gives the plan the region of what turns, unless it has one, and its first frame the pose that
/// the region is for. Returns false if there is no turntable, or the dataset has poses and so a
/// world of its own.
bool followTurntable(Dataset& dataset, FusionPlan& plan);

/// Whether followTurntable() has done so for this plan.
bool followsTurntable(const FusionPlan& plan);

}  // namespace tsdf
