#pragma once

#include "io/geometry/las_header.h"
#include "io/module_loader.h"

namespace tsdf {

/// Visits the points of a LAS or LAZ file. Throws InputError if the file is cut off, has more
/// points than its header counts, or has zeros where a copy or download left a gap.
void forEachLasPoint(InputFile& file, const LasHeader& header, const LazFormat::Visitor& visit);

}  // namespace tsdf
