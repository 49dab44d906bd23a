#pragma once

// Finds the poses of a whole recording. docs/tracking.md describes the method.

#include "base/observer.h"
#include "slam/frame_store.h"

namespace tsdf {

struct SolvedPath {
  /// For a sweep, this is the pose at the scan's own time.
  std::vector<Pose> world_from_sensors;
  /// The frames of one part have one number here, and one world. Nothing relates two parts.
  std::vector<uint32_t> parts;
  /// The factor on each frame's depths. It is empty if they stay as they are.
  std::vector<double> depth_scales;

  struct Figures {
    /// The revisits that were closed, and the median distance between their surfaces.
    size_t loops = 0;
    double revisit_error_m = 0;
    /// When refining, how closely overlapping frames meet with the given poses and with these.
    double closeness_before = 0;
    double closeness_after = 0;
    bool keeps_given = false;
    /// Whether the photos contradicted the depth, so that only the depth was used.
    bool has_dropped_photos = false;
  } figures;
};

/// The edges that the costly stages have found, in their order. A solve of the same frames that is
/// given them skips those stages.
struct SolveMemo {
  std::vector<std::vector<Edge>> stages;
  /// This is called whenever a stage has been added.
  std::function<void()> on_stage = [] {};
};

/// `given` is empty for tracking. For refining it has each frame's pose, and the result is one part
/// in their world. The frames are de-skewed and scaled in place. There must be at least one.
SolvedPath solvePath(FrameStore& frames, std::span<const Pose> given, SolveMemo& memo,
                     const Observer& observer);

}  // namespace tsdf
