#pragma once

// What a fusion says of itself.

#include "cli/fused_volume.h"
#include "cli/reporting.h"

namespace tsdf {

void reportFusion(const FusionPlan& plan, const Fusion& fusion, const VolumeHeader& header,
                  Report& report);
/// `path` is empty if the volume was not saved.
void reportVolume(const FusedVolume& volume, const VolumeSummary& summary, const Path& path,
                  Report& report);
/// Of this process.
void reportMemory(const Fusion& fusion, Report& report);

}  // namespace tsdf
