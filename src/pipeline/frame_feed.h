#pragma once

#include "pipeline/frame_batch.h"

namespace tsdf {

/// Decodes frames on all threads, a batch ahead of their use.
class FrameFeed {
 public:
  using Inspector = std::function<void(const LoadedFrame&, const FrameJob&)>;

  /// Sized for frames like the first of `jobs` that can be read, and for a share of the budget.
  FrameFeed(std::span<const FrameJob> jobs, const MemoryBudget& budget);

  /// What decoding and fusing may take besides the blocks.
  [[nodiscard]] size_t workingBytes() const { return working_bytes_; }

  /// `inspect` sees each frame on the thread that decoded it. `use` gets the batches in order, and
  /// can end the run by returning false, which this then does too.
  bool run(std::span<const FrameJob> jobs, const Inspector& inspect,
           const std::function<bool(FrameBatch&)>& use);

 private:
  /// The first is being used while the second is being decoded.
  std::array<std::unique_ptr<FrameBatch>, 2> batches_;
  size_t working_bytes_ = 0;
};

}  // namespace tsdf
