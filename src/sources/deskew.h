#pragma once

#include "sources/frame_loader.h"

namespace tsdf {

/// Moves each point to where the sensor would have measured it from the scan's own pose. A point
/// from a moment with no pose becomes NaN. Returns what was done, for the program's summary. Throws
/// InputError if the points have no times, or if the points' times cannot be a sweep's.
std::string deskew(Cloud& cloud, const FrameJob& job);

/// Each point's time after the scan's, in units of the time between scans. If that is not known, a
/// sweep is taken to fill it. Throws InputError as deskew() does.
std::vector<float> phasesOf(const Cloud& cloud, const FrameJob& job);

}  // namespace tsdf
