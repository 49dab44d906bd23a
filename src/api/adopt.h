#pragma once

// For our own bindings. It is not installed.

#include "core/sparse_volume.h"
#include "tsdf/volume.h"

namespace tsdf {

/// The public face of a volume that the pipeline fused with no budget, and so is all in its back
/// end.
Volume adoptVolume(std::unique_ptr<SparseVolume> volume);

}  // namespace tsdf
