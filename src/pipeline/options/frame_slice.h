#pragma once

#include "tsdf/options.h"

namespace tsdf {

/// The frames that the slice takes of so many, in its order.
std::vector<size_t> indicesOf(const FrameSlice& slice, size_t count);

bool holds(const TimeRange& range, double time_s, double dataset_start_s);

}  // namespace tsdf
