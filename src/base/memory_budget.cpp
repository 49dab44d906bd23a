#include "base/memory_budget.h"

#include <algorithm>

#include "base/array.h"
#include "tsdf/errors.h"

namespace tsdf {

MemoryBudget MemoryBudget::ofWhatIsFree(size_t processes) {
  // The rest is for the file cache, which spilling goes through.
  return MemoryBudget(platform::residentMemoryBytes() +
                      platform::availableMemoryBytes() / 8 * 7 / processes);
}

size_t MemoryBudget::freeBytes(size_t spared_bytes) const {
  if (!isBounded()) return SIZE_MAX;
  const size_t taken = platform::residentMemoryBytes() + marginBytes() + spared_bytes;
  return limit_bytes_ - std::min(limit_bytes_, taken);
}

void MemoryBudget::require(size_t bytes, const Message& what, const Message& other_cure) const {
  if (bytes < freeBytes()) return;
  platform::trimHeap();
  const size_t room = freeBytes();
  if (bytes < room) return;
  const size_t needed = platform::residentMemoryBytes() + marginBytes() + bytes;
  // Buffers and threads grow with the budget.
  const size_t enough = needed + needed / 16 + (needed - std::min(needed, limit_bytes_)) / 2;
  throw ResourceError(Message(
      what, " needs about ", bytesText(static_cast<double>(bytes)),
      " of memory, and there is room for ", bytesText(static_cast<double>(room)), ". Allow it ",
      Setting{"memory", concat(roundUp(divideRoundingUp(enough, kMegabyte), 16), "M")},
      other_cure.empty() ? Message() : Message(", or ", other_cure), "."));
}

}  // namespace tsdf
