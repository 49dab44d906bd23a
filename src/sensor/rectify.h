#pragma once

// The kernels take a pinhole camera's z depths, with one colour for each. These functions convert a
// sensor's images. They use only + - * / and sqrt, so the result is the same on every machine.

#include "sensor/camera.h"
#include "sensor/image.h"

namespace tsdf {

/// Clears the depth where `keep`, stretched over it, is under `least`. Returns the readings lost.
size_t clearWhereBelow(const Image& keep, float least, Image& depth);

/// Stretches `confidence` over the depth image, as bytes in which `full` and more are
/// kFullConfidence.
Image sharesOfFull(const Image& confidence, double full, const Image& depth);

/// Resamples to a camera with the same focal lengths and no distortion, and returns its intrinsics.
/// The image grows if it would otherwise lose over a tenth of the lens's view, to at most three
/// times its width and height. Depths are never mixed.
Intrinsics undistort(const Camera& camera, Image& depth);

/// Resamples a colour image to the same camera with no distortion. Alpha is 0 where it shows
/// nothing.
void undistortColors(const Camera& camera, Image& colors);

/// Converts distances along the rays to z, as floats in the same unit.
void rangeToDepth(const Intrinsics& intrinsics, Image& depth);

}  // namespace tsdf
