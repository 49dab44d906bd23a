#pragma once

#include "analysis/field.h"
#include "cli/reporting.h"

namespace tsdf {

/// The box of --bounds, if that is given.
std::optional<Bounds> readBounds(const OptionValues& options);

constexpr Option kMaxVoxelsOption{"max-voxels", "N",
                                  "refuse to write a larger dense grid (default: 250000000)"};

/// Writes the observed part of a field that is within --bounds as a dense grid. `name` is that of
/// the array of distances. Throws InputError if there is no such part, or it is too large.
void writeDenseField(const Path& path, const Field& field, const std::string& name,
                     const Arguments& arguments, Report& report, Console& console);

}  // namespace tsdf
