#pragma once

#include "base/observer.h"
#include "io/datasets/frame_loader.h"
#include "rules/backend/mesh.h"

namespace tsdf {

/// The points of a cloud that some frame saw, in their order. A depth image sees a point that is
/// in its range, and at most `margin_m` behind its pixel's reading. A scan sees those within
/// `margin_m` of a return. Throws InputError if a frame cannot be read.
Mesh seenPoints(const Mesh& cloud, std::span<const FrameJob> jobs, double margin_m,
                const Counter& count_frames);

}  // namespace tsdf
