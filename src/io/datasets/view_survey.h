#pragma once

#include "io/datasets/frame_loader.h"
#include "sensor/fixed_parts.h"

namespace tsdf {

/// Reads the jobs' frames without their colours, so many at a time. A frame that cannot be read, or
/// a cloud that is no sweep from its own origin, gives nothing.
std::vector<std::optional<CoarseView>> readCoarseViews(std::span<const FrameJob> jobs,
                                                       size_t at_a_time);

/// What stays in a sensor's view all through a recording.
struct ViewSurvey {
  std::optional<FixedParts> fixed_parts;
  /// As findChangeInStillView(), for a camera that is to be tracked.
  std::optional<Double3> change_in_still_view_m;
};

/// It takes the whole dataset, whichever frames are fused, and uses no poses if they are to be
/// tracked. Nearer readings than `min_m` are left out anyway, and do not count.
ViewSurvey surveyView(const Dataset& dataset, double min_m);

}  // namespace tsdf
