#pragma once

#include "slam/pair_alignment.h"

namespace tsdf {

/// The motion between two frames that aligning them gave, and the evidence for it.
struct Edge {
  uint32_t source = 0;
  uint32_t target = 0;
  Pose target_from_source;
  /// Of a twist in the target's frame. It is positive definite.
  Matrix6 information{};
  /// As slackOf() gives it.
  double slack = kSlam.free_slack;
  double depth_m = 1;
  Agreement agreement;
  double tightness = 0;
  size_t inliers = 0;
  bool of_scans = false;
  /// These two kinds of edge must be vetted.
  bool is_loop = false;
  bool is_jump = false;

  /// An edge of motion that is known from elsewhere, to about `slack` typical depths.
  static Edge assumed(size_t source, size_t target, const Pose& target_from_source, double slack,
                      double depth_m);

  [[nodiscard]] bool wasMeasured() const { return agreement.overlap > 0; }
  /// False if the frames can slide along each other.
  [[nodiscard]] bool holds() const { return slack <= kSlam.most_slack; }
  /// Whether the fit is good enough where it was expected.
  [[nodiscard]] bool isPlausible() const;
  /// Whether it is good enough wherever it is, though two places may still look alike.
  [[nodiscard]] bool isSure() const;
  /// Whether so much of the two photos matches that a step is believed however far it went.
  [[nodiscard]] bool isUnmistakable() const {
    return isSure() && inliers >= kSlam.sure_inliers && agreement.overlap >= kSlam.sure_overlap;
  }
  /// This only ranks the fits of one pair.
  [[nodiscard]] double score() const;
  /// Whether it is to replace a fit from a likelier guess. Where frames slide or a pattern repeats,
  /// many places fit about alike, so one that is farther off must be better by more.
  [[nodiscard]] bool beats(const Edge& likelier) const {
    const double margin = likelier.isPlausible()
                              ? std::min(distanceTo(likelier.target_from_source), kSlam.surprise)
                              : 0;
    return score() > likelier.score() + 0.5 * margin;
  }
  /// Whether the fit is a likely step for a sensor that has just moved so. A quick one varies more.
  [[nodiscard]] bool isExpectedAfter(const Pose& motion) const {
    const double speed = displacementM(motion, {}, depth_m) / depth_m;
    return std::min(distanceTo(motion), distanceTo({})) <
           kSlam.surprise + std::min(0.75 * speed, kSlam.surprise);
  }
  /// How far another motion is from this one, in typical depths.
  [[nodiscard]] double distanceTo(const Pose& other) const {
    return displacementM(target_from_source, other, depth_m) / depth_m;
  }
};

/// How far a step that slides may be off, in typical depths. Its motion is only carried over.
inline double slideAllowance(const Pose& motion, double depth_m) {
  return kSlam.most_slack + kSlam.slide_share * length(motion.translation_m) / depth_m;
}

/// Where findEdge() looks, if none of its guesses leaves it in no doubt.
enum class Search : uint8_t {
  kGuesses,
  kFeatures,  ///< Also where most features agree.
  kWide,      ///< Also around the first guess.
};

/// The guesses for two frames that were taken at about one place. A scanner may have faced any way.
std::vector<Pose> headingsFor(const FrameSummary& frame);

/// The best fit of the pair. It may be a bad one. Its frames' numbers are left to the caller.
Edge findEdge(const FramePair& pair, std::span<const Pose> guesses, Search search);

}  // namespace tsdf
