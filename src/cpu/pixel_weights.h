#pragma once

#include "rules/depth_rule.h"

namespace tsdf {

/// sensorWeightAt() for rows [top, bottom), in SIMD. `weights` is the whole image's.
void weighRows(const DepthView& view, int top, int bottom, float* weights);

}  // namespace tsdf
