#pragma once

// A photo that is stamped apart from its depth image was taken from another pose.

#include "io/datasets/frame_loader.h"

namespace tsdf {

/// Takes points from the depth camera to the same camera at the time of the frame's photo, on the
/// path that the job follows. Returns nothing if that is unknown, or would move no pixel.
std::optional<Pose> motionToPhoto(const FrameJob& job);

/// Takes points from the frame's depth camera to the camera that took its photo, at that time.
Pose colorFromDepth(const FrameJob& job);

}  // namespace tsdf
