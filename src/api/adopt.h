#pragma once

// For our own bindings. It is not installed.

#include "core/sparse_volume.h"
#include "tsdf/volume.h"

namespace tsdf {

/// The public face of a volume that the pipeline fused. Its blocks, spilled ones too, are copied
/// into a back end of the same kind that has no limit.
Volume adoptVolume(std::unique_ptr<SparseVolume> volume);

}  // namespace tsdf
