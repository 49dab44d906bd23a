#pragma once

#include "sources/frame_batch.h"
#include "sources/frame_sizes.h"

namespace tsdf {

/// Decodes a plan's frames on all threads, a batch ahead of their use.
class FrameFeed {
 public:
  using Inspector = std::function<void(const LoadedFrame&, const FrameJob&)>;

  /// A batch takes a share of the budget, or one frame if that is more.
  FrameFeed(const FusionPlan& plan, const MemoryBudget& memory, size_t batch_frames = 32);

  /// What decoding and fusing may take besides the blocks.
  [[nodiscard]] size_t workingBytes() const { return working_bytes_; }
  /// What the largest frame takes while it is read.
  [[nodiscard]] size_t frameBytes() const { return frame_bytes_; }

  /// `inspect` sees each frame on the thread that decoded it. `use` gets the batches in order, on
  /// this thread, and can end the run by returning false, which this then does too.
  bool run(std::span<const FrameJob> jobs, const Inspector& inspect,
           const std::function<bool(FrameBatch&)>& use);

 private:
  /// How many of them make the next batch.
  [[nodiscard]] size_t batchLength(std::span<const FrameJob> jobs) const;

  size_t batch_frames_;
  size_t batch_bytes_;
  std::vector<size_t> held_bytes_;
  size_t working_bytes_ = 0;
  size_t frame_bytes_ = 0;
  /// The first is being used while the second is being decoded.
  std::array<std::unique_ptr<FrameBatch>, 2> batches_;
};

}  // namespace tsdf
