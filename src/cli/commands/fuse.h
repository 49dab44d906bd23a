#pragma once

#include "cli/command.h"
#include "options/plan.h"

namespace tsdf {

using MeshInspector = std::function<void(const Mesh&, const FusionPlan&)>;

/// Fuses the datasets, writes the outputs, and adds to the report what was done.
ExitStatus fuseToFiles(const Arguments& arguments, Report& report, Console& console,
                       const MeshInspector& inspect = {});

}  // namespace tsdf
