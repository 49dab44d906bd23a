#pragma once

#include "analysis/field.h"

namespace tsdf {

/// Opens a .tsdf file, or reads a dense grid. Throws InputError.
Field openField(const Path& path, const MemoryBudget& memory);

/// About the most that opening the files as fields, resampling one and writing `diff` take
/// together. `diff` may be empty.
size_t mostBytesToCompare(std::span<const Path> paths, const Path& diff);

}  // namespace tsdf
