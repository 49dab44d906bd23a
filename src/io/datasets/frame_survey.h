#pragma once

#include "io/datasets/frame_loader.h"

namespace tsdf {

/// The depths in some frames, before the range is applied.
struct DepthSurvey {
  /// A sorted sample of the depths.
  std::vector<double> depths_m;
  size_t masked_pixels = 0;
  size_t low_confidence_pixels = 0;
  /// Why one of the frames was skipped, if any was.
  Message failure;

  /// The depth below which `share` (0 to 1) of the sample lies. The sample must not be empty.
  [[nodiscard]] double percentileM(double share) const;
};

constexpr size_t kSurveyedFrames = 8;

/// Reads up to `most_frames`, spread evenly over the jobs.
DepthSurvey surveyDepths(std::span<const FrameJob> jobs, size_t most_frames = kSurveyedFrames);

/// The median reading in range of a few of the frames, or 0 if they have none.
double typicalDepthM(std::span<const FrameJob> jobs);

/// A round voxel size that suits the spacing of a scan's points.
double voxelSizeForSpacing(const LoadedScan& scan);

/// The range that suits the sweeps of a LiDAR. It leaves out the vehicle, and returns too sparse to
/// form a surface. For other clouds it is all. `jobs` are all of one dataset's.
DepthRange rangeForSweeps(std::span<const FrameJob> jobs);

}  // namespace tsdf
