#pragma once

#include "slam/edge.h"

namespace tsdf {

/// Sets of frames that are joined one link at a time.
class Parts {
 public:
  explicit Parts(size_t frames);
  /// The frames that these edges hold together.
  static Parts heldBy(size_t frames, std::span<const Edge> edges);
  /// The frames that they link at all. Their poses are rough, but in one world.
  static Parts linkedBy(size_t frames, std::span<const Edge> edges);

  /// One frame that stands for the whole part.
  [[nodiscard]] size_t of(size_t frame) const;
  [[nodiscard]] size_t sizeOf(size_t frame) const { return sizes_[of(frame)]; }
  /// Returns false if the two were in one part already.
  bool join(size_t a, size_t b);

 private:
  std::vector<uint32_t> parents_;
  std::vector<uint32_t> sizes_;
};

/// A cost on the twist by which one frame moves in the frame of another.
struct Constraint {
  uint32_t source = 0;
  uint32_t target = 0;
  Quadratic cost;
};

inline Pose motionBetween(std::span<const Pose> poses, size_t source, size_t target) {
  return poses[target].inverse() * poses[source];
}

/// What an edge asks of these poses.
Constraint constraintOf(const Edge& edge, std::span<const Pose> poses);
/// Takes one Gauss-Newton step on all poses together.
void stepPoses(std::span<const Constraint> constraints, std::vector<Pose>& poses);

/// The poses that the firmest edges give. Each connected set of frames has a world of its own.
std::vector<Pose> posesAlongTree(size_t frames, std::span<const Edge> edges);
/// The poses that fit the edges best, by graduated non-convexity (Yang et al. 2020). Erases the
/// edges that the others outvote.
std::vector<Pose> solveGraph(size_t frames, std::vector<Edge>& edges);

}  // namespace tsdf
