#pragma once

// A ghost is the surface of something that was there for a while, such as a passer-by. The frames
// from before and after it see through it.

#include <functional>

#include "base/observer.h"
#include "rules/backend/mesh.h"
#include "sensor/loaded_frame.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// The depth images that a mesh was fused from, with their readings past the range too.
struct DepthSource {
  size_t count = 0;
  /// Returns false for a frame that is to be skipped. Any thread may call it.
  std::function<bool(size_t number, LoadedFrame& loaded)> read{};
};

/// Drops the patches of the mesh that more frames saw through than saw.
/// `header` is that of its volume.
void dropGhosts(Mesh& mesh, const DepthSource& frames, const VolumeHeader& header,
                const Observer& observer);

}  // namespace tsdf
