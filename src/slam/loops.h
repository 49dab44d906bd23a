#pragma once

// Edges between frames that show one place at different times.

#include "base/observer.h"
#include "slam/frame_store.h"

namespace tsdf {

/// The length of the path up to each frame, in typical depths. Turning counts as moving.
std::vector<double> travelAlong(const FrameStore& frames, std::span<const Pose> poses);

/// The stretches of the path that these edges lead back from.
size_t countRevisits(const FrameStore& frames, std::span<const Pose> poses,
                     std::span<const Edge* const> loops);

/// Aligns key frames to others that look alike or lie near, and returns the sure fits. Some may be
/// of places that only look alike.
std::vector<Edge> findLoops(const FrameStore& frames, std::span<const Pose> poses,
                            std::span<const Edge> edges, const Observer& observer);

/// The loops that are believed. One must lie within the drift that the edges allow. If it joins two
/// parts, the frames around its ends must agree, and no other place may fit as well.
std::vector<Edge> vetLoops(const FrameStore& frames, std::span<const Pose> poses,
                           std::span<const Edge> edges, std::span<const Edge> loops);

}  // namespace tsdf
