#pragma once

// Aligns one frame to another by point-to-plane ICP and matched features together.

#include "slam/feature_matching.h"
#include "slam/twist.h"

namespace tsdf {

/// Which of the source's points count, and how far off they may be.
struct IcpLevel {
  size_t samples = kSlam.fine_samples;
  /// The robust kernel's width besides the noise, in typical depths.
  double width = 0;
  uint64_t seed = 0;
  /// Whether only what lies beyond the typical depth counts.
  bool is_for_background = false;
};

/// How a pair's residuals change as the source moves by a twist in the target's frame.
struct PairCost {
  /// It is flat in the directions that nothing holds.
  Quadratic cost;
  size_t inliers = 0;
  /// The share of the samples that lie on the target's surface, each counted less as it is off.
  double closeness = 0;
  /// The same among the samples that have a partner.
  double tightness = 0;
  /// The root mean square of their distances from it.
  double residual_m = 0;
};

/// What two frames say of each other's points.
struct Agreement {
  /// The share of one frame's points that lie on the other's surface.
  double overlap = 0;
  /// In images, the share of the points in common view that lie where the other saw empty space. In
  /// scans, the share that meets no surface, among those that face the worst way.
  double conflict = 1;
  /// The correlation of the two photos' greys, or 1 if there is too little to tell.
  double likeness = 1;
};

/// The frames must be of one kind, and not empty.
struct FramePair {
  const SlamFrame& source;
  const SlamFrame& target;

  [[nodiscard]] double depthM() const { return 0.5 * (source.depth_m + target.depth_m); }
  [[nodiscard]] bool hasFeatures() const { return source.has_features && target.has_features; }

  [[nodiscard]] PairCost costAt(const Pose& target_from_source, std::span<const Match> matches,
                                const IcpLevel& level) const;
  /// Takes Gauss-Newton steps until the pose settles. A direction that nothing holds stays.
  PairCost descend(Pose& target_from_source, std::span<const Match> matches, const IcpLevel& level,
                   int most_steps) const;
  [[nodiscard]] Agreement agreementAt(const Pose& target_from_source,
                                      size_t samples = kSlam.judged_samples) const;

  /// The factor on the source's depths that fits best, less 1, and the inverse of its variance.
  struct ScaleStep {
    double growth = 0;
    double weight = 0;
  };
  /// The pose may give way by about `slack` typical depths.
  [[nodiscard]] ScaleStep scaleStepAt(const Pose& target_from_source,
                                      std::span<const Match> matches, double width,
                                      double slack) const;
};

/// The information of a pose that is known to about `slack` typical depths.
inline Matrix6 informationOfSlack(double slack, double depth_m) {
  return Matrix6::diagonal(1 / (slack * slack), 1 / (slack * slack * depth_m * depth_m));
}

/// The standard deviation in the direction that is held least, in typical depths.
double slackOf(const Matrix6& information, const FrameSummary& source,
               const Pose& target_from_source);

}  // namespace tsdf
