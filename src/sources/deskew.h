#pragma once

#include "formats/geometry/cloud_file.h"
#include "sources/frame_loader.h"

namespace tsdf {

/// Moves each point to where the sensor would have measured it from the scan's own pose. A point
/// from a moment with no pose becomes NaN. Throws InputError if points or poses have no times.
void deskew(Cloud& cloud, const FrameJob& job);

}  // namespace tsdf
