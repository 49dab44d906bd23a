#pragma once

#include "blocks/summary.h"
#include "map/sparse_volume.h"
#include "run/carving_order.h"
#include "run/communicator.h"
#include "sources/frame_feed.h"

namespace tsdf {

/// The second pass. It adds to the blocks that the whole first pass stored, so a volume that is not
/// all in its back end is carved a piece at a time, each with the frames that reach it.
class Carver {
 public:
  Carver(const FusionPlan& plan, FrameFeed& feed, const Observer& observer);

  /// Learns how far a frame reaches. Any thread may call it, each for a job of its own.
  void inspect(const LoadedFrame& loaded, const FrameJob& job);
  /// All ranks call it, and learn what the others have.
  void share(Communicator& ranks);

  /// Goes on from `progress`. It is true at the end, and false where `should_pause` says so. Then
  /// the spill of a volume that has one is at `progress`, and another call goes on.
  bool carve(SparseVolume& volume, const BlockRuns& runs, CarvingProgress& progress,
             const std::function<bool()>& should_pause);

 private:
  bool carveInPieces(SparseVolume& volume, const BlockRuns& runs, CarvingProgress& progress,
                     const std::function<bool()>& should_pause);
  [[nodiscard]] std::vector<FrameJob> jobsReaching(std::span<const BlockKey> keys,
                                                   size_t first_job) const;
  /// `go_on` is told the number of the next job after each batch. False if it ends the run.
  bool carveWith(std::vector<FrameJob> jobs, SparseVolume& volume,
                 const std::function<bool(size_t)>& go_on);

  const FusionPlan& plan_;
  FrameFeed& feed_;
  const Observer& observer_;
  /// For each job, once it has been read.
  std::vector<std::optional<Bounds>> reaches_;
  std::unique_ptr<CarvingOrder> order_;
  uint64_t stored_blocks_ = 0;
};

}  // namespace tsdf
