#pragma once

#include "options/fusion_options.h"
#include "options/observer.h"
#include "sources/frame_loader.h"

namespace tsdf {

/// A fusion with everything decided.
struct FusionPlan {
  /// Shared, so that copies of the plan keep the jobs' pointers good.
  std::vector<std::shared_ptr<const Dataset>> datasets;
  /// One for each dataset.
  std::vector<DepthRange> ranges;
  VolumeSettings settings;
  std::vector<FrameJob> jobs;
  /// Chosen frames that their dataset marks as unusable.
  size_t frames_skipped = 0;
  /// The datasets share it.
  std::shared_ptr<DecodeCache> cache;

  [[nodiscard]] bool hasScans() const;
};

/// Opens the datasets, fills in the defaults and chooses the frames. Throws InputError.
FusionPlan planFusion(const FusionOptions& options, const Observer& observer = {});

}  // namespace tsdf
