#pragma once

#include "io/datasets/frame_loader.h"

namespace tsdf {

/// The standard deviation of a reading at 1 m, from how far overlapping frames disagree. So it also
/// holds the error of the poses. It takes the whole dataset of `job`, whichever frames are fused,
/// and is rounded to six steps a decade. Returns nothing if no frames overlap.
std::optional<double> measureNoise(FrameJob job);

}  // namespace tsdf
