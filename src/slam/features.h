#pragma once

#include "slam/slam_frame.h"

namespace tsdf {

/// Finds the photo's corners that lie on the image's surface, and gives the points their greys.
void addFeatures(const MountedPhoto& photo, SlamFrame& frame);

}  // namespace tsdf
