#pragma once

// A still camera before a turntable is tracked by what turns, so that needs a region before there
// are any poses.

#include "io/datasets/frame_loader.h"

namespace tsdf {

struct Turntable {
  /// A world whose z is the desk's normal, so that a box along its axes can leave out the desk.
  Pose world_from_camera;
  /// The space that the object sweeps, above the desk.
  Region region;
};

/// Returns nothing unless the view stands still but for one part, on a level surface and away from
/// the borders. It uses no poses.
std::optional<Turntable> findTurntable(std::span<const FrameJob> jobs);

}  // namespace tsdf
