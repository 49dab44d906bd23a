#pragma once

#include "pipeline/fusion/checkpoint.h"
#include "slam/odometry.h"
#include "slam/refinement.h"

namespace tsdf {

/// How far the search for poses has come.
struct PoseProgress {
  /// One for each job that has been tracked.
  std::vector<Odometry::Step> steps;
  std::optional<Refinement> refinement;
};

/// Keeps that progress in a checkpoint's folder. With no folder it does nothing.
class PoseCheckpoint {
 public:
  PoseCheckpoint(const FusionPlan& plan, const FusionOptions& options);

  /// Returns no progress if what was saved is of other frames, or is damaged: it can be made again.
  [[nodiscard]] PoseProgress read() const;
  [[nodiscard]] bool isDue() const { return since_saved_.seconds() >= interval_s_; }
  void save(const PoseProgress& progress);

 private:
  Path folder_;
  double interval_s_;
  Hash inputs_;
  Stopwatch since_saved_;
};

}  // namespace tsdf
