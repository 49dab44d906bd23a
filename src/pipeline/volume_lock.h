#pragma once

#include <optional>
#include <vector>

#include "volume/store/disk_file.h"

namespace tsdf {

/// Locks a volume that is to be read and then replaced, for as long as the result lives. Call it
/// before reading. Does nothing unless `output` is one of `inputs`. Throws InputError if another
/// run has the lock.
[[nodiscard]] std::optional<DiskFile> lockForUpdate(const Path& output,
                                                    const std::vector<Path>& inputs);

}  // namespace tsdf
