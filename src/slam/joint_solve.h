#pragma once

#include "slam/frame_store.h"
#include "slam/pose_graph.h"

namespace tsdf {

/// For each frame, some others of its part whose views are near its own, in a random order.
/// Partners from all times and sides average the sensor's distortion out best.
std::vector<std::vector<uint32_t>> framesInView(const FrameStore& frames,
                                                std::span<const Pose> poses, const Parts& parts,
                                                uint64_t seed);

/// Moves all poses together, so that the points and features of overlapping frames meet.
class JointSolve {
 public:
  /// Pairs the frames that the edges link, and others of one part that overlap under these poses.
  /// Another `seed` picks other pairs. The frames and edges must outlive it.
  JointSolve(const FrameStore& frames, std::span<const Edge> edges, std::span<const Pose> poses,
             uint64_t seed);

  /// Takes one Gauss-Newton step. `width` is as in a IcpLevel.
  void step(double width, std::vector<Pose>& poses) const;
  /// Each frame's mean PairCost::closeness.
  [[nodiscard]] std::vector<double> closenessAt(std::span<const Pose> poses) const;

 private:
  struct Pair {
    uint32_t source;
    uint32_t target;
    /// This is null unless an edge links the two.
    const Edge* edge = nullptr;
    std::vector<Match> matches{};
  };

  [[nodiscard]] PairCost costOf(const Pair& pair, std::span<const Pose> poses, double width) const;

  const FrameStore& frames_;
  std::span<const Edge> edges_;
  std::vector<Pair> pairs_;
};

}  // namespace tsdf
