#pragma once

#include "analysis/verdict.h"
#include "base/observer.h"
#include "base/outputs.h"

namespace tsdf {

/// Throws InputError unless the extension is that of a format that can show a difference.
Output differenceOutput(const Path& path);

/// Writes the surface coloured by the difference, as a mesh or a picture, or A - B as a grid of at
/// most `most_voxels`. If there is nothing to write, it warns and returns false.
bool writeDifference(const Path& path, const Verdict& verdict, double most_voxels,
                     const MemoryBudget& memory, const Observer& observer);

/// What the colours of such a mesh or picture mean.
std::string differenceLegend(const Verdict& verdict);

}  // namespace tsdf
