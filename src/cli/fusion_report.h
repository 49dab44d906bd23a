#pragma once

// The parts of the report that describe a fusion run.

#include "cli/reporting.h"
#include "run/fusion.h"

namespace tsdf {

void reportFusion(const FusionPlan& plan, const Fusion& fusion, Report& report);
/// `path` is empty if the volume was not saved.
void reportVolume(Map& map, const Path& path, bool is_resumed, Report& report);
/// Reports the memory of this process alone.
void reportMemory(const Map& map, Report& report);

}  // namespace tsdf
