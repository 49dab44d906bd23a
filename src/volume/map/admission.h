#pragma once

#include "base/memory_budget.h"
#include "volume/map/sparse_volume.h"

namespace tsdf {

/// One frame alone needs more memory than the map may have. Nothing was changed.
class FrameTooLarge : public ResourceError {
 public:
  using ResourceError::ResourceError;
};

/// Checks that the volume can take each frame: that it is valid, lies within reach and fits in
/// memory. Throws InputError or FrameTooLarge, starting with the frame's name. `gpu_bytes` is what
/// the volume may have of a GPU. `Frame` is DepthFrame or ScanFrame.
template <typename Frame>
void admit(std::span<const Frame> frames, Pass pass, const SparseVolume& volume,
           const MemoryBudget& memory, size_t gpu_bytes);

}  // namespace tsdf
