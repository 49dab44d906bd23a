#pragma once

// Real data has no true surface, so a mesh is scored against frames that were not fused into it.

#include "pipeline/call.h"
#include "pipeline/options/plan.h"
#include "surface/model_making.h"

namespace tsdf {

/// A mesh in the frame of the poses.
struct ScoredModel : StyledMesh {
  /// If it is set, the mesh is of that object alone, and is not to show its surroundings.
  std::optional<ObjectSpace> object_space{};
};

/// The whole mesh that was written, back in the frame of the poses. `model` is the result of its
/// edits, if it had any. Throws ResourceError unless there is memory to score it.
ScoredModel modelInWorld(std::optional<MadeModel> model, Map& map, const ModelOptions& options);

/// Scores the model against the frames of `held_out`, and adds the scores to the report. Only
/// readings in the region of `fused` count, and its scans count for precision too; it may be empty.
/// Of the options it takes the first threshold, the samples and their seed, and any alignment,
/// which moves each frame onto the mesh.
FrameScores scoreOnFrames(const ScoredModel& model, FusionPlan held_out, const FusionPlan& fused,
                          const EvaluationOptions& options, Call& call);

}  // namespace tsdf
