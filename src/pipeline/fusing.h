#pragma once

// The steps from datasets to a map that fusing to memory, fusing to files and suites share.

#include "base/outputs.h"
#include "pipeline/fusion/fusion.h"
#include "pipeline/report.h"

namespace tsdf {

/// Plans the run, and throws InputError if it cannot be made or would replace a file that it reads.
FusionPlan openRun(const FusionOptions& options, const OutputCheck& outputs,
                   const Observer& observer, bool has_ranks = false);

/// Finds the poses of an opened run and fuses all of its frames, and adds both to the report.
/// Throws Interrupted if the observer stops it, and InputError if the volume is empty.
std::unique_ptr<Map> fuseWhole(FusionPlan& plan, const FusionOptions& options,
                               const Observer& observer, Report& report);

}  // namespace tsdf
