#pragma once

#include "base/memory_budget.h"
#include "sources/frame_loader.h"

namespace tsdf {

/// What a plan's frames will take in memory, judged from one of each kind: by the size of its file
/// for a cloud, and by the size that its camera gives, if any, for an image.
struct FrameSizes {
  /// Throws ResourceError before it reads a cloud that clearly does not fit.
  FrameSizes(const FusionPlan& plan, const MemoryBudget& memory);

  /// What the largest frame takes while it is read.
  [[nodiscard]] size_t frameBytes() const { return most_held_bytes + most_working_bytes; }

  /// The first that could be read.
  LoadedFrame sample;
  /// For each job: while it waits in a batch, and is fused.
  std::vector<size_t> held_bytes;
  size_t most_held_bytes = 0;
  /// The most that a thread needs besides, to read or fuse a frame.
  size_t most_working_bytes = 0;
};

}  // namespace tsdf
