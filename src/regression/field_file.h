#pragma once

#include "analysis/field.h"

namespace tsdf {

/// Opens a .tsdf file, or reads a dense grid. Throws InputError.
Field openField(const Path& path, const MemoryBudget& memory);

}  // namespace tsdf
