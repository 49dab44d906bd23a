#pragma once

#include "base/text.h"
#include "pipeline/demo/scene.h"

namespace tsdf {

/// A furnished room, 4.4 by 3.6 m, with no ceiling.
Scene furnishedRoom();

/// Walks a noisy depth camera around the room, and writes its frames in the 7-Scenes layout.
void writeRoomDataset(const Path& folder, size_t frames, int image_width);

}  // namespace tsdf
