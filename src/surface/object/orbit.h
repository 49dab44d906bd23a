#pragma once

// What a recording's cameras were aimed at, by their poses alone.

#include "volume/blocks/summary.h"
#include "volume/frames/pose.h"

namespace tsdf {

struct Orbit {
  /// The point that the optical axes pass nearest to.
  Double3 focus_m;
  /// A box around the focus that holds whatever the cameras can have circled.
  Bounds space;
};

/// Returns nothing unless most cameras face one point, and from several sides. A sixth of a circle
/// is enough.
std::optional<Orbit> findOrbit(std::span<const Pose> world_from_cameras);

}  // namespace tsdf
