#pragma once

// Steps of one call that another call takes too.

#include "analysis/evaluation.h"
#include "analysis/field.h"
#include "base/outputs.h"
#include "io/mesh/mesh_export.h"
#include "pipeline/call.h"
#include "pipeline/fusion/fusion.h"
#include "pipeline/options/plan.h"
#include "pipeline/reporting.h"
#include "tsdf/live.h"

namespace tsdf {

using MeshInspector = std::function<void(const Mesh&, const FusionPlan&)>;

/// Fuses the datasets, writes the outputs, and adds to the report what was done. The inspector sees
/// the mesh before any edit.
RunStatus writeFusion(const std::vector<Path>& datasets, const FuseToFilesOptions& options,
                      Call& call, const MeshInspector& inspect = {});

/// The same for meshing a volume.
MeshExport writeMeshes(const VolumeOrFile& volume, const MeshOptions& options, Call& call);

/// Leaves out what the plan's frames did not see. The plan and the observer must outlive the
/// result.
Culling cullingBy(const FusionPlan& plan, CulledSides sides, const Observer& observer);

/// Returns nothing unless a distance field is wanted. Throws InputError if its options come without
/// that.
std::optional<ClearanceOptions> clearanceFor(bool is_wanted, ClearanceOptions clearance,
                                             double min_weight, const GivenOptions& given,
                                             const VolumeSettings& settings);

/// Writes the grid, and adds it to the report. `name` is that of the array of distances.
void writeAndReportGrid(const Path& path, const DenseGrid& grid, const std::string& name,
                        Call& call);

/// Plans the run, and throws InputError if it cannot be made or would replace a file that it reads.
FusionPlan openRun(const FusionOptions& options, const OutputCheck& outputs,
                   const Observer& observer, bool has_ranks = false,
                   const ListingHook& after_listing = {});

/// Decides what rests on the final poses: the noise, the frames that are held out, and an object's
/// grid.
void completePlan(FusionPlan& plan, const FusionOptions& options, const Observer& observer);

/// Finds the poses of an opened run and fuses all of its frames, and adds both to the report.
/// Throws Interrupted if the observer stops it, and InputError if the volume is empty.
std::unique_ptr<Map> fuseWhole(FusionPlan& plan, const FusionOptions& options,
                               const Observer& observer, Report& report);

/// Both steps, with the back end and the budgets of a volume that outlives the call.
FusedDatasets fuseToMemory(FusionOptions run, const FuseOptions& options, const OutputCheck& check,
                           Call& call);

}  // namespace tsdf
