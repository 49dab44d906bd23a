#pragma once

// Edges between frames that were taken at about the same time.

#include "base/observer.h"
#include "slam/frame_store.h"

namespace tsdf {

/// The best fit of each frame but the first to the one before it, good or bad. `given` is empty, or
/// has a guess of each frame's pose.
std::vector<Edge> findSteps(const FrameStore& frames, std::span<const Pose> given,
                            const Counter& count);

/// The steps that are believed with no more evidence. `jumps` gets the others that are sure, which
/// must be vetted as loops are.
std::vector<Edge> chainOf(std::span<const Edge> steps, std::vector<Edge>& jumps);
/// The steps that are believed, and the given motions, which hold what the frames leave free.
std::vector<Edge> chainWithGiven(const FrameStore& frames, std::span<const Edge> steps,
                                 std::span<const Pose> given);

/// Edges to frames a little farther back. They firm up the chain, and reach over bad frames and
/// over those with no photo.
std::vector<Edge> findNearEdges(const FrameStore& frames, std::span<const Edge> chain,
                                const Counter& count);

/// Adds edges that carry the motion across short runs of sliding steps between firm frames.
/// Returns whether there were any.
bool bridgeSlides(const FrameStore& frames, std::span<const Pose> poses, std::vector<Edge>& edges);

}  // namespace tsdf
