#pragma once

// A nearly round thing hardly shows that it turns, so tracking slips while its few features face
// away. A turntable's motor does not.

#include "pipeline/posing/path_parts.h"

namespace tsdf {

/// `tracked` are the poses of a plan that followsTurntable(). Returns those of a steady turn in
/// their place if the frames agree clearly better with that. Warns if the path that it returns is
/// uneven and the frames contradict each other on it.
JobPoses withoutSlips(JobPoses tracked, const FusionPlan& plan, const Observer& observer);

}  // namespace tsdf
