#pragma once

#include "analysis/field.h"
#include "analysis/verdict.h"
#include "base/observer.h"
#include "base/outputs.h"

namespace tsdf {

/// Throws InputError unless the extension is that of a format that can show a difference.
Output differenceOutput(const Path& path);

/// Writes the surface coloured by the difference, as a mesh or a picture. If there is nothing to
/// write, it warns and returns false.
bool writeDifference(const Path& path, const Verdict& verdict, const MemoryBudget& memory,
                     const Observer& observer);

/// What the colours of such a mesh or picture mean.
std::string differenceLegend(const Verdict& verdict);

/// Opens a .tsdf file, or reads a dense grid. Throws InputError.
Field openField(const Path& path, const MemoryBudget& memory);

/// About the most that opening the files as fields, resampling one and writing `diff` take
/// together. `diff` may be empty.
size_t mostBytesToCompare(std::span<const Path> paths, const Path& diff);

}  // namespace tsdf
