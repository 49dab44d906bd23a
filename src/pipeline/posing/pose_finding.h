#pragma once

#include "pipeline/options/plan.h"
#include "sensor/trajectory.h"
#include "slam/path_error.h"
#include "slam/path_solver.h"

namespace tsdf {

/// What tracking and refining did.
struct PoseReport {
  bool interrupted = false;
  /// The poses that were found, as the first dataset's pose file. There are none if the given ones
  /// stay.
  std::optional<PoseList> found;
  /// Whether tracking has turned on de-skewing.
  bool deskews = false;
  /// The frames that tracking could not place. They are no longer in the plan.
  uint64_t frames_lost = 0;
  /// Against the dataset's own poses, over the frames that have both.
  std::optional<PathError> error;
  /// This is present if the poses were tracked or refined.
  std::optional<SolvedPath::Figures> figures;
  /// If each frame's depth was given a scale of its own, the root mean square of their changes.
  std::optional<double> scale_spread;
  /// The options that give the colour camera that was fitted, if one was.
  std::optional<InputOptions> color_camera;
  bool has_balanced_colors = false;
};

/// Throws InputError if the options ask for poses that cannot be found or saved in this run.
void requirePosesCanBeFound(const FusionPlan& plan, const FusionOptions& options, bool has_ranks);

/// Tracks, refines and saves the poses, as far as the options ask for it, and leaves them in the
/// plan, with the balance of colours that rests on them. Fusing then goes as with poses from a
/// file. If the path falls apart, the parts' poses are kept beside the pose file, or else beside
/// `output`.
PoseReport findPoses(FusionPlan& plan, const FusionOptions& options, const Observer& observer,
                     const Path& output = {});

}  // namespace tsdf
