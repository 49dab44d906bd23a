#pragma once

#include "backend/block_stream.h"

namespace tsdf {

/// Where a volume keeps the partial sums that its back end has no room for. One block may come
/// many times: what comes is added.
class Spill : public Interface {
 public:
  virtual void take(BlockStream& blocks) = 0;
  /// Moves what it has in memory on to the disk.
  virtual void flush() = 0;

  [[nodiscard]] virtual bool empty() const = 0;
  /// The sum of all that it took. Valid until it takes more.
  [[nodiscard]] virtual std::unique_ptr<BlockStream> blocks() const = 0;
  /// No voxel of that sum is heavier. It is quicker than a look at the sum, and may be far higher.
  [[nodiscard]] virtual uint64_t weightBound() const = 0;
};

}  // namespace tsdf
