#pragma once

// What the fields of a cloud's points mean, whichever format they came from.

#include "io/geometry/cloud_file.h"
#include "io/geometry/cloud_header.h"
#include "io/module_loader.h"

namespace tsdf {

/// Throws InputError if there are no coordinates, and EmptyCloud if there are no points.
void requirePoints(const CloudHeader& header, const std::string& where);

/// An empty column for each field that means something to us.
CloudColumns wantedColumns(const CloudHeader& header);

/// Makes a cloud of those columns, once they are full. With `floats_hold_colors`, a float called
/// rgb has the bits of a packed colour, as in PCD.
Cloud cloudOfColumns(const CloudHeader& header, CloudColumns& columns, bool floats_hold_colors);

}  // namespace tsdf
