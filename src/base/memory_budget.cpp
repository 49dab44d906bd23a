#include "base/memory_budget.h"

#include <algorithm>
#include <mutex>

#include "base/array.h"
#include "base/stopwatch.h"

namespace tsdf {
namespace {

/// Asking the system is slow, so an answer is used until it could have been used up.
size_t recentlyAvailableBytes() {
  constexpr double kFastestBytesPerS = 32e9;
  static std::mutex mutex;
  static Stopwatch age;
  static size_t bytes = 0;
  const std::scoped_lock lock(mutex);
  if (age.seconds() >= std::min(static_cast<double>(bytes) / kFastestBytesPerS, 0.2)) {
    bytes = platform::availableMemoryBytes();
    age.lap();
  }
  return std::min(bytes, platform::freeAddressSpaceBytes());
}

Setting largerBudget(size_t needed_bytes, size_t limit_bytes) {
  // Buffers and threads grow with the budget.
  const size_t enough =
      needed_bytes + needed_bytes / 16 + (needed_bytes - std::min(needed_bytes, limit_bytes)) / 2;
  return {"memory", concat(roundUp(divideRoundingUp(enough, kMegabyte), 16), "M")};
}

}  // namespace

MemoryBudget MemoryBudget::ofOwnBytes(size_t limit_bytes) {
  MemoryBudget budget;
  budget.limit_bytes_ = limit_bytes;
  return budget;
}

MemoryBudget MemoryBudget::ofProcess(size_t limit_bytes) {
  MemoryBudget budget = ofOwnBytes(limit_bytes);
  budget.is_of_process_ = true;
  return budget;
}

MemoryBudget MemoryBudget::ofWhatIsFree(size_t processes) {
  // The last eighth is for the file cache, which spilling goes through.
  return ofProcess(platform::residentMemoryBytes() +
                   platform::availableMemoryBytes() / 8 * 7 / processes);
}

MemoryBudget MemoryBudget::share(double part) const {
  if (is_of_process_ || !hasLimit()) return *this;
  return ofOwnBytes(static_cast<size_t>(part * static_cast<double>(limit_bytes_)));
}

size_t MemoryBudget::takenBytes() const {
  const size_t margin_bytes = 4 * kMegabyte + (hasLimit() ? limit_bytes_ / 32 : 0);
  return margin_bytes + set_aside_bytes_ +
         (is_of_process_ ? platform::residentMemoryBytes() : own_bytes_());
}

size_t MemoryBudget::freeBytes(size_t reserved_bytes) const {
  const auto less = [](size_t bytes, size_t taken) { return bytes - std::min(bytes, taken); };
  const size_t within_limit = less(limit_bytes_, takenBytes() + reserved_bytes);
  if (is_of_process_) return within_limit;
  // The rest of the user's program needs some memory too.
  return std::min(within_limit, less(recentlyAvailableBytes(), 64 * kMegabyte + reserved_bytes));
}

int MemoryBudget::allowedThreads(size_t wanted) const {
  return static_cast<int>(std::max<size_t>(std::min(wanted, limit_bytes_ / (48 * kMegabyte)), 1));
}

void MemoryBudget::requirePeakWithin(size_t peak_bytes, size_t more_bytes,
                                     const Message& what) const {
  if (!is_of_process_ || peak_bytes <= limit_bytes_) return;
  throw ResourceError(
      Message(what, " took ", bytesText(static_cast<double>(peak_bytes)),
              " of memory, which is over the budget. Allow it ",
              largerBudget(std::max(peak_bytes, takenBytes() + more_bytes), limit_bytes_), "."));
}

void MemoryBudget::require(size_t bytes, const Message& what, const Message& other_cure) const {
  if (bytes < freeBytes()) return;
  platform::trimHeap();
  const size_t free_bytes = freeBytes();
  if (bytes < free_bytes) return;
  const size_t needed = takenBytes() + bytes;

  throw ResourceError(Message(what, " needs about ", bytesText(static_cast<double>(bytes)),
                              " of memory, and there is room for ",
                              bytesText(static_cast<double>(free_bytes)),
                              needed + needed / 16 > limit_bytes_
                                  ? Message(". Allow it ", largerBudget(needed, limit_bytes_))
                                  : Message(". Free some memory"),
                              other_cure.empty() ? Message() : Message(", or ", other_cure), "."));
}

}  // namespace tsdf
