#pragma once

#include "slam/frame_store.h"

namespace tsdf {

/// Takes away each photo that only repeats the one before it, as a slower or frozen camera's do.
void dropRepeatedPhotos(FrameStore& frames);

/// Whether the photos often ask for another motion than the depth firmly shows, as they do if they
/// are out of step with it.
bool photosContradictDepth(const FrameStore& frames);

}  // namespace tsdf
