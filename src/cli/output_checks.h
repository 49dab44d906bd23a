#pragma once

// Checks that keep an output from destroying an input, or another run's work.

#include "options/plan.h"
#include "store/disk_file.h"

namespace tsdf {

/// Throws InputError if an output is another output, a file of one of the plan's datasets, or a
/// file that an option reads. Frames that the run leaves out count too.
void requireNoInputAmong(const std::vector<Path>& outputs, const FusionPlan& plan,
                         const OptionValues& options);

/// Locks a volume that is to be read and then replaced, for as long as the result lives. Call it
/// before reading. Does nothing unless `output` is one of `inputs`. Throws InputError if another
/// run has the lock.
[[nodiscard]] std::optional<DiskFile> lockForUpdate(const Path& output,
                                                    const std::vector<Path>& inputs);

}  // namespace tsdf
