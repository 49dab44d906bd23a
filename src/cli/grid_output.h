#pragma once

#include "analysis/field.h"
#include "cli/reporting.h"
#include "tsdf/live.h"

namespace tsdf {

/// The box of --bounds, if that is given.
std::optional<Bounds> readBounds(const OptionValues& options);

constexpr Option kMaxVoxelsOption{"max-voxels", "N",
                                  "refuse to write a larger dense grid (default: 250000000)"};

/// The options that readClearanceOptions() reads, but for --min-weight.
OptionGroup clearanceOptions();

/// Returns nothing without --distance-field. Throws InputError if its options come without it.
std::optional<ClearanceOptions> readClearanceOptions(const OptionValues& options,
                                                     const VolumeSettings& settings);

/// Writes the observed part of a field that is within --bounds as a dense grid. `name` is that of
/// the array of distances. Throws InputError if there is no such part, or it is too large.
void writeDenseField(const Path& path, const Field& field, const std::string& name,
                     const Arguments& arguments, Report& report, Console& console,
                     const std::function<void(DenseGrid&)>& change = {});

}  // namespace tsdf
