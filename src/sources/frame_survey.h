#pragma once

// Quick looks at frames, to explain a result or to refuse a hopeless run before it starts.

#include "sources/frame_loader.h"

namespace tsdf {

/// The depths in some frames, before the range is applied.
struct DepthSurvey {
  /// A sample of them, sorted.
  std::vector<double> depths_m;
  size_t masked_pixels = 0;
  size_t doubted_pixels = 0;
  /// Of a frame that was skipped as bad.
  Message failure;

  /// `share` is from 0 to 1. Needs depths.
  [[nodiscard]] double percentileM(double share) const;
};

/// Reads up to `most_frames`, spread evenly over the jobs.
DepthSurvey surveyDepths(std::span<const FrameJob> jobs, size_t most_frames = 8);

/// Where the data of a fusion that stored no voxel was lost, and the cure.
Message explainEmptyVolume(const FusionPlan& plan);

/// Throws ResourceError, with a voxel size that would do, if this one frame needs more memory.
void requireFrameFits(const LoadedFrame& loaded, const FrameJob& job,
                      const VolumeSettings& settings, size_t budget_bytes);

/// The nearest of 1, 2, 5, 10, 20... and their tenths that is not less.
double roundUpNicely(double value);

}  // namespace tsdf
