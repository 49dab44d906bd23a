#pragma once

#include "analysis/field.h"
#include "pipeline/reporting.h"
#include "tsdf/live.h"

namespace tsdf {

/// Returns nothing unless a distance field is wanted. Throws InputError if its options come without
/// that.
std::optional<ClearanceOptions> clearanceFor(bool is_wanted, ClearanceOptions clearance,
                                             double min_weight, const GivenOptions& given,
                                             const VolumeSettings& settings);

/// Writes the grid, and adds it to the report. `name` is that of the array of distances.
void writeAndReportGrid(const Path& path, const DenseGrid& grid, const std::string& name,
                        Call& call);

}  // namespace tsdf
