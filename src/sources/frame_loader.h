#pragma once

#include "datasets/dataset.h"
#include "formats/geometry/cloud_file.h"
#include "sources/frame_stream.h"

namespace tsdf {

/// What a frame is read for.
enum class Purpose : uint8_t {
  kFusing,
  kClearing,  ///< For carving or free space: a scan keeps its points past the range.
  kTracking,  ///< A scan is not de-skewed, but has its points' phases if the file has their times.
  kPhoto,     ///< The colour image stays as it was stored, and the depth frame has no colours.
};

/// One frame of a dataset, and what to take from it.
struct FrameJob {
  const Dataset* dataset;
  const FrameSource* source;
  DepthRange range;
  bool color;
  /// The job's index in the plan.
  size_t number = 0;
  Purpose purpose = Purpose::kFusing;
};

/// The frame's place in its dataset.
inline size_t frameIndexOf(const FrameJob& job) {
  return static_cast<size_t>(job.source - job.dataset->frames.data());
}

/// Decodes a frame's files, or takes them from the dataset's cache. Throws InputError, unless the
/// dataset skips bad frames. Any thread may call it.
void loadFrame(const FrameJob& job, LoadedFrame& loaded, CacheUse use = CacheUse::kTake);
/// The part of loadFrame() that is for clouds.
void loadScan(const FrameJob& job, LoadedFrame& loaded, CacheUse use);
/// A round voxel size that suits the spacing of a scan's points.
double voxelSizeForSpacing(const LoadedScan& scan, bool is_sweep = false);

}  // namespace tsdf
