#pragma once

#include "volume/store/block_runs.h"

namespace tsdf {

/// The stored blocks, in an order in which any stretch is compact, so that few frames reach it. The
/// order depends on the blocks alone, so a place in it means the same to a later process.
class CarvingOrder {
 public:
  /// It holds the keys of `group_blocks` blocks at a time.
  explicit CarvingOrder(KeyReader stored, size_t group_blocks = size_t{1} << 21)
      : stored_(std::move(stored)), group_blocks_(group_blocks) {}

  /// Some blocks from that place on; none only at the end. The place must not go back.
  std::span<const BlockKey> from(uint64_t place);

 private:
  KeyReader stored_;
  size_t group_blocks_;
  uint64_t group_place_ = 0;
  std::vector<BlockKey> group_;
};

/// How far carving has got. Stretches of the order follow one another, each with some of the frames
/// done. There are several only if a process with less memory took over in the middle of a piece.
struct CarvingProgress {
  struct Stretch {
    uint64_t end = 0;
    uint64_t frames_done = 0;
  };

  /// The blocks before this place have had all frames.
  uint64_t blocks_done = 0;
  /// The stretch to carve next is the last in the list. Blocks after all of them have had no frame.
  std::vector<Stretch> begun;
};

}  // namespace tsdf
