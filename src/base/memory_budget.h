#pragma once

#include <cstdint>

#include "base/message.h"

namespace tsdf {

constexpr size_t kMegabyte = size_t{1} << 20;

/// A bound on the resident memory of the process. Room is measured, not accounted for, so what
/// libraries and the GPU's driver take counts too. Any thread may use it.
class MemoryBudget {
 public:
  /// No bound.
  MemoryBudget() = default;
  explicit MemoryBudget(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  /// Most of what the machine or the container has free, split among that many processes.
  static MemoryBudget ofWhatIsFree(size_t processes = 1);

  [[nodiscard]] bool isBounded() const { return limit_bytes_ != SIZE_MAX; }
  [[nodiscard]] size_t limitBytes() const { return limit_bytes_; }
  /// What may still be taken, once `spared_bytes` and a margin for small things are set aside.
  [[nodiscard]] size_t freeBytes(size_t spared_bytes = 0) const;

  /// Throws ResourceError unless there is that much room. The message starts with `what`, and ends
  /// with `other_cure` if there is one.
  void require(size_t bytes, const Message& what, const Message& other_cure = {}) const;

 private:
  [[nodiscard]] size_t marginBytes() const { return 4 * kMegabyte + limit_bytes_ / 32; }

  size_t limit_bytes_ = SIZE_MAX;
};

}  // namespace tsdf
