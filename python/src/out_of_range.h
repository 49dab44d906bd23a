#pragma once

// Frames in the wrong units have readings, but none within their range. Each of these is for
// frames that a volume has accepted, and gives a warning or nothing. It stops at a frame's first
// reading in range, and does not look into GPU memory.

#include "tsdf/volume.h"

namespace tsdf::python {

std::string warnIfOutOfRange(const std::vector<DepthImage>& images, const VolumeSettings& settings);
std::string warnIfOutOfRange(const PointCloud& cloud);

}  // namespace tsdf::python
