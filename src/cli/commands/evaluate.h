#pragma once

#include "cli/reporting.h"

namespace tsdf {

struct EvaluationOptions {
  double threshold_m = 0.02;
  /// The points to sample on each surface.
  size_t samples = 200000;
  uint64_t seed = 0;
  /// If not null, the reference counts only where its frames saw it.
  const FusionPlan* visible_from = nullptr;
};

/// Adds the scores to the report. Either side may be a cloud. Throws InputError if one has no
/// area, or no frame saw the reference.
void reportEvaluation(const Mesh& mesh, const Mesh& reference, const EvaluationOptions& options,
                      Report& report);

}  // namespace tsdf
