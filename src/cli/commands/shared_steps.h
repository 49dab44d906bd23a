#pragma once

// Steps of one command that another command takes too.

#include "analysis/evaluation.h"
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

void reportEvaluation(const CulledEvaluation& result, const EvaluationOptions& options,
                      Report& report);

}  // namespace tsdf
