#pragma once

#include "slam/slam_frame.h"

namespace tsdf {

/// Finds SlamFrame::contours from an image's points.
std::vector<OrientedPoint> contoursOf(const SlamFrame& image);

}  // namespace tsdf
