#pragma once

// Images for people and programs, from what rays and slices found.

#include <span>

#include "rules/ray_cast.h"
#include "sensor/image.h"
#include "volume/blocks/dense_grid.h"
#include "volume/raycast/viewpoint.h"

namespace tsdf {

/// Each pixel is the mean of `samples` x `samples` rays. `width` and `height` are the result's.
Image colorPicture(std::span<const RayPixel> rays, int width, int height, int samples,
                   Rgba background);

/// Tints grey rays by their height along `up`, on a dark ground that shows holes. `view` is the
/// result's, which has `samples` x `samples` rays for each pixel.
Image heightPicture(std::span<const RayPixel> rays, const Viewpoint& view, int samples, Double3 up);

/// 16-bit, with 0 for no surface. Depths that do not fit are 0 too, and counted in `too_far`.
Image depthPicture(std::span<const RayPixel> rays, int width, int height, double units_per_m,
                   size_t& too_far);

/// Draws a line through the points over a colour picture of that view, from blue at its start to
/// red.
void drawPath(std::span<const Double3> points_m, const Viewpoint& view, Image& picture);

/// A grid that is one voxel thick along `axis`, above a colour scale. The lower of the other axes
/// points right, and the higher up. A voxel is a square of `zoom` pixels.
Image slicePicture(const DenseGrid& slice, int axis, int zoom);

}  // namespace tsdf
