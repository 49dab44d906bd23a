#pragma once

#include "io/datasets/frame_loader.h"

namespace tsdf {

/// What is wrong with poses that are nearly right. At most one of the two is not empty.
struct PathFindings {
  /// The poses fit the frames clearly better on another clock.
  Message of_clock;
  /// Views of one place disagree, and agree once they are aligned.
  Message of_drift;
};

/// Checks a few pairs of one dataset's depth images or scans, some of them a moment apart and some
/// from different visits. It holds at most `most_frames` frames at a time.
PathFindings checkPath(std::span<const FrameJob> jobs, double voxel_size_m, size_t most_frames);

}  // namespace tsdf
