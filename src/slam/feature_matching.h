#pragma once

#include "slam/slam_frame.h"

namespace tsdf {

/// The numbers of two features that look alike.
struct Match {
  uint16_t source;
  uint16_t target;
};

inline int bitsOff(const Descriptor& a, const Descriptor& b) {
  return countBits(a[0] ^ b[0]) + countBits(a[1] ^ b[1]) + countBits(a[2] ^ b[2]) +
         countBits(a[3] ^ b[3]);
}

/// Each source feature's likest target feature, unless another place is nearly as like it.
std::vector<Match> matchAnywhere(std::span<const Feature> source, std::span<const Feature> target);
/// The same among the target features that lie near where the pose puts each.
std::vector<Match> matchNear(std::span<const Feature> source, std::span<const Feature> target,
                             const Pose& target_from_source);

/// A rigid motion, and the matches that agree with it.
struct Consensus {
  Pose target_from_source;
  std::vector<Match> inliers;
};

/// The motion that most matches agree with, by RANSAC (Fischler and Bolles 1981). Returns nothing
/// if too few do.
std::optional<Consensus> findConsensus(std::span<const Feature> source,
                                       std::span<const Feature> target,
                                       std::span<const Match> matches);

}  // namespace tsdf
