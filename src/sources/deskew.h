#pragma once

#include "sources/frame_loader.h"

namespace tsdf {

/// Moves each point to where the sensor would have measured it from the scan's own pose. A point
/// from a moment with no pose becomes NaN. Returns what was done, for the program's summary. Throws
/// InputError if points or poses have no times, or if the points' times cannot be a sweep's.
std::string deskew(Cloud& cloud, const FrameJob& job);

}  // namespace tsdf
