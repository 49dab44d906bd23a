#pragma once

// Steps of one call that another call takes too.

#include "analysis/evaluation.h"
#include "io/mesh/mesh_export.h"
#include "pipeline/call.h"
#include "pipeline/options/plan.h"
#include "pipeline/reporting.h"

namespace tsdf {

using MeshInspector = std::function<void(const Mesh&, const FusionPlan&)>;

/// Fuses the datasets, writes the outputs, and adds to the report what was done. The inspector sees
/// the mesh before any edit.
RunStatus writeFusion(const std::vector<Path>& datasets, const FuseToFilesOptions& options,
                      Call& call, const MeshInspector& inspect = {});

/// The same for meshing a volume.
MeshExport writeMeshes(const VolumeOrFile& volume, const MeshOptions& options, Call& call);

/// Leaves out what the plan's frames did not see. The plan must outlive the result.
Culling cullingBy(const FusionPlan& plan, CulledSides sides);

void reportEvaluation(const CulledEvaluation& result, const EvaluationOptions& options,
                      Report& report);

}  // namespace tsdf
