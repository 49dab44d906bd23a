#pragma once

// A network gives each frame's depth a scale of its own, where a sensor has one for all.

#include "slam/frame_store.h"
#include "slam/pose_graph.h"

namespace tsdf {

/// Whether the depth's scale jumps between frames. The poses need be right only roughly, and only
/// within each part.
bool hasScaleJitter(const FrameStore& frames, std::span<const Pose> poses, const Parts& parts);

/// Scales the frames so that those which overlap agree, and multiplies `scales` by the factors.
/// Their mean stays. The poses may be off by about `slack`, and the scales by about `width`.
void fitDepthScales(FrameStore& frames, std::span<const Pose> poses, const Parts& parts,
                    double width, double slack, std::vector<double>& scales);

/// Scales the frames and their poses together, so that the path is as large as the given one. A
/// path that is too small to tell stays.
void matchSizeOfPath(std::span<const Pose> given, FrameStore& frames, std::vector<Pose>& poses,
                     std::vector<double>& scales);

}  // namespace tsdf
