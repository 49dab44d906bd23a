#pragma once

// A network gives each frame's depth a scale of its own, where a sensor has one for all.

#include "slam/frame_store.h"

namespace tsdf {

/// Whether the depth's scale jumps from one frame to the next. The poses need be right only
/// roughly.
bool hasScaleJitter(const FrameStore& frames, std::span<const Pose> poses);

/// Scales the frames so that those which overlap agree, and multiplies `scales` by the factors.
/// Their mean stays 1. The poses may be off by about `slack`, and the scales by about `width`.
void fitDepthScales(FrameStore& frames, std::span<const Pose> poses, double width, double slack,
                    std::vector<double>& scales);

}  // namespace tsdf
