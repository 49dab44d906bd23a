#pragma once

#include "options/plan.h"

namespace tsdf {

/// The points that some frame of the plan saw, in their order. A depth image sees a point that is
/// in its range, and at most `margin_m` behind its pixel's reading. A scan sees those within
/// `margin_m` of a return. Throws InputError if a frame cannot be read.
std::vector<Double3> seenPoints(const std::vector<Double3>& points_m, const FusionPlan& plan,
                                double margin_m);

}  // namespace tsdf
