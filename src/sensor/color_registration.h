#pragma once

#include "sensor/camera.h"
#include "sensor/image.h"

namespace tsdf {

/// Gives each reading the colour that the other camera saw there, and alpha 0 where it saw none.
/// `depth_camera` is that of the depth image as it was stored. The result is the same on every
/// machine.
void registerColor(const DepthFrame& frame, const Camera& depth_camera, const Image& stored,
                   const Camera& color_camera, const Pose& color_from_depth, Image& color);

}  // namespace tsdf
