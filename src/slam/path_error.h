#pragma once

#include <vector>

#include "volume/frames/pose.h"

namespace tsdf {

/// The rigid motion that brings each point of `from` nearest to that of `to` (Horn 1987).
/// If the points lie on one line, the turn about that line is arbitrary.
Pose bestRigidMotion(std::span<const Double3> from_m, std::span<const Double3> to_m);

/// Root mean squares over the poses of two paths.
struct PathError {
  /// The distance, once one path is moved rigidly onto the other: the absolute trajectory error.
  double position_m = 0;
  /// The angle, once one path's rotations are turned onto the other's.
  double rotation_deg = 0;
};

/// The paths must have the same length, which is not 0.
PathError errorBetween(std::span<const Pose> found, std::span<const Pose> given);

}  // namespace tsdf
