#pragma once

// Steps of one command that another command takes too.

#include "cli/command.h"
#include "cli/reporting.h"
#include "options/plan.h"

namespace tsdf {

using MeshInspector = std::function<void(const Mesh&, const FusionPlan&)>;

/// Fuses the datasets, writes the outputs, and adds to the report what was done.
ExitStatus fuseToFiles(const Arguments& arguments, Report& report, Console& console,
                       const MeshInspector& inspect = {});

/// The same for meshing a stored volume.
void meshToFiles(const Arguments& arguments, Report& report, Console& console);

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
