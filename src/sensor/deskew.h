#pragma once

#include "sensor/raw_frame.h"

namespace tsdf {

/// Moves each point to where the sensor would have measured it from the scan's own pose. A point
/// from a moment with no pose becomes NaN. Returns what was done, for the program's summary. Throws
/// InputError if the points have no times, or if the points' times cannot be a sweep's.
std::string deskew(RawFrame& raw, const CloudOptions& reading);

/// Each point's time after the scan's, in units of the time between scans. If that is not known, a
/// sweep is taken to fill it. Throws InputError as deskew() does.
std::vector<float> phasesOf(const RawFrame& raw, const CloudOptions& reading);

/// For SweepMotion: the steady motion between a scan and one that is so many scans later.
inline Pose motionPerScan(const Pose& world_from_own, const Pose& world_from_other,
                          ptrdiff_t scans_later) {
  return scaledMotion(world_from_own.inverse() * world_from_other,
                      1.0 / static_cast<double>(scans_later));
}

}  // namespace tsdf
