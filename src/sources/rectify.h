#pragma once

// The kernels take a pinhole camera's z depths, with one colour for each. These functions convert a
// sensor's images. They use only + - * / and sqrt, so the result is the same on every machine.

#include "datasets/camera.h"
#include "formats/image.h"

namespace tsdf {

/// Clears the depth where `keep`, stretched over it, is under `least`. Returns the readings lost.
size_t clearWhereBelow(const Image& keep, float least, Image& depth);

/// Resamples to a camera with the same intrinsics and no distortion. Depths are never mixed.
void undistort(const Camera& camera, Image& depth);

/// Converts distances along the rays to z, as floats in the same unit.
void rangeToDepth(const Intrinsics& intrinsics, Image& depth);

/// Gives each reading the colour that the other camera saw there, and alpha 0 where it saw none.
void registerColor(const DepthFrame& frame, const Image& stored, const Camera& color_camera,
                   const Pose& color_from_depth, Image& color);

}  // namespace tsdf
