#pragma once

// Runs the path solver or the live tracker on simulated recordings, and judges the result.

#include "slam/path_solver.h"
#include "support/recordings.h"

namespace tsdf {

/// Frames, and the poses that they were truly taken from.
struct Walk {
  std::vector<SlamFrame> frames;
  std::vector<Pose> truth;
};

Walk walkOf(const std::vector<Shot>& shots, bool with_color = true);
Walk driveThrough(const Scene& scene, const std::vector<Pose>& poses, int columns);

/// The poses of the largest part, in the true world of its first frame.
struct TrackedPath {
  std::vector<std::optional<Pose>> poses;
  std::vector<Pose> truth;
  size_t loops = 0;

  /// A letter for each frame: '.' within `most_m` of the truth, 'L' lost, and 'W' in a wrong place.
  [[nodiscard]] std::string verdicts(double most_m = 0.03) const;
  [[nodiscard]] std::string bits() const;
};

/// Frames that take more than `memory_bytes` go to a scratch file.
TrackedPath solvedPathOf(const Walk& walk, size_t memory_bytes = SIZE_MAX);
TrackedPath livePathOf(const Walk& walk);

}  // namespace tsdf
