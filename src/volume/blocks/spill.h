#pragma once

#include "rules/backend/block_stream.h"

namespace tsdf {

/// Where a volume keeps the partial sums that do not fit in its back end. A block may be added
/// many times.
class Spill : public Interface {
 public:
  virtual void add(BlockStream& blocks) = 0;
  /// Writes what it holds in memory to the disk, and then `more`. If that fails, it still has all
  /// that it had, and nothing of `more`.
  virtual void flush(BlockStream& more) = 0;
  /// After flush(): empties it, and returns a call that puts it back as it was.
  virtual std::function<void()> clear() = 0;

  [[nodiscard]] virtual bool empty() const = 0;
  [[nodiscard]] virtual size_t hostBytes() const { return 0; }
  /// The sum of all that was added, or if `keys` is not null its blocks among them. The stream is
  /// valid until the next change. One that starts right after flush() stays valid.
  [[nodiscard]] virtual std::unique_ptr<BlockStream> blocks(
      const BlockKeys* keys = nullptr) const = 0;
  /// No voxel of the sum is heavier. This is quicker than reading the sum, and may be far higher.
  [[nodiscard]] virtual uint64_t weightBound() const = 0;
};

}  // namespace tsdf
