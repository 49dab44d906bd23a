#pragma once

#include "base/observer.h"
#include "pipeline/fusion/carving_order.h"
#include "pipeline/fusion/fusion_loop.h"
#include "tsdf/communicator.h"

namespace tsdf {

/// The second pass. It adds to the blocks that the whole first pass stored, so a map that has
/// spilled is carved a piece at a time, each with the frames that reach it.
class Carver {
 public:
  /// Both arguments must outlive it.
  Carver(FusionLoop& loop, const Observer& observer);

  /// Learns how far these frames reach, which spares reading them for pieces that they miss.
  void noteReach(std::span<const LoadedFrame> frames);
  /// All ranks call it, and learn what the others have noted.
  void shareReaches(Communicator& ranks);
  /// Goes on from `progress`. Returns true at the end, and false where `should_pause` says so. The
  /// disk of a map that has spilled is then at `progress`, and another call goes on.
  bool carve(CarvingProgress& progress, const std::function<bool()>& should_pause);

 private:
  bool carveInPieces(CarvingProgress& progress, const std::function<bool()>& should_pause);
  [[nodiscard]] std::vector<size_t> framesReaching(std::span<const BlockKey> keys,
                                                   size_t first_frame) const;
  /// `go_on` is told the number of the next frame after each batch. Returns false if it says so.
  bool carveWith(const std::vector<size_t>& frames, const std::function<bool(size_t)>& go_on);

  FusionLoop& loop_;
  const Observer& observer_;
  /// The box that each frame reaches, once the frame has been read.
  std::vector<std::optional<Bounds>> reaches_;
  std::unique_ptr<CarvingOrder> order_;
  uint64_t stored_blocks_ = 0;
};

}  // namespace tsdf
