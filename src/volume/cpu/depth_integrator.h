#pragma once

#include <span>

#include "base/array.h"
#include "volume/cpu/depth_update.h"

namespace tsdf {

/// Fuses batches of depth frames on all threads. It keeps its buffers from batch to batch.
class DepthIntegrator {
 public:
  /// Takes up to kMaxBatchFrames.
  void integrate(std::span<const DepthView> batch, Pass pass, BlockStore& store);

 private:
  void integrateAtOnce(std::span<const DepthView> batch, Pass pass, BlockStore& store);
  void prepare(std::span<const DepthView> batch, Pass pass);
  void markCandidates(BlockStore& store);
  void markStoredInView(BlockStore& store);
  /// Stops early if the store gets full. The blocks that are left keep their `frames`.
  void update(std::span<StoredBlock* const> work, Pass pass, BlockStore& store) const;

  std::vector<PreparedView> frames_;
  /// The frames' prepared pixels, one frame after another.
  Array<uint32_t> words_;
  std::vector<ByShard<PackedKey>> candidates_;
  /// The blocks with a bit set in `frames`, by their place in the shard.
  ByShard<uint32_t> marked_;
};

}  // namespace tsdf
