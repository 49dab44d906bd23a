#pragma once

#include "cli/reporting.h"

namespace tsdf {

/// Throws InputError unless the extension is that of a picture and the path can be written.
void requirePicturePath(const Path& path);
/// Throws ResourceError unless a view of so many blocks fits.
void requireRoomToRender(const Path& picture, uint64_t blocks, const MemoryBudget& memory);

/// The picture that `render` makes with no options. It adds a line to the report, or if the volume
/// has no surface, warns.
void writePreview(const Path& path, BlockStream& blocks, const VolumeHeader& header,
                  BackendKind backend, Report& report, Console& console);

}  // namespace tsdf
