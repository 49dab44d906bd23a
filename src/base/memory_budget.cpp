#include "base/memory_budget.h"

#include <algorithm>
#include <mutex>

#include "base/array.h"
#include "base/parallel.h"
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

size_t threadsWithin(size_t limit_bytes, size_t wanted) {
  return std::max<size_t>(std::min(wanted, limit_bytes / (48 * kMegabyte)), 1);
}

/// A thread has a stack and a heap. Streams of blocks grow too, but only with the first 8 threads.
size_t bytesOfThreads(size_t threads) {
  return (2 * threads + 18 * std::min<size_t>(threads, 8)) * kMegabyte;
}

}  // namespace

MemoryBudget MemoryBudget::ofOwnBytes(size_t limit_bytes) {
  MemoryBudget budget;
  budget.limit_bytes_ = limit_bytes;
  budget.wanted_threads_ = threadCount();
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

MemoryBudget MemoryBudget::followedBy(size_t bytes) const {
  MemoryBudget budget = *this;
  budget.later_.bytes += bytes;
  return budget;
}

int MemoryBudget::allowedThreads(size_t wanted) const {
  return static_cast<int>(threadsWithin(limit_bytes_, wanted));
}

size_t MemoryBudget::limitFor(size_t needed_bytes) const {
  // Two runs differ a little in what their heaps keep.
  needed_bytes += later_.bytes + needed_bytes / 16;
  if (is_of_process_) needed_bytes = std::max(needed_bytes, platform::peakMemoryBytes());
  const size_t threads_now = threadsWithin(limit_bytes_, wanted_threads_);
  for (size_t limit = std::max(needed_bytes, limit_bytes_);;) {
    limit = roundUp(limit, 16 * kMegabyte);
    const size_t threads = threadsWithin(limit, wanted_threads_);
    // The margin, the batches and the cache of frames are shares of the limit, under a sixth in
    // all.
    const size_t taken = needed_bytes + (limit - limit_bytes_) / 6 + bytesOfThreads(threads) -
                         bytesOfThreads(threads_now) +
                         (threads - threads_now) * later_.bytes_per_thread;
    if (taken <= limit) return limit;
    limit = taken;
  }
}

Message MemoryBudget::adviseOnLimit(size_t needed_bytes) const {
  const std::string size = concat(limitFor(needed_bytes) / kMegabyte, "M");
  if (later_.unsized.empty()) return Message("Allow it ", Setting{"memory", size});
  return Message(
      "Fusing fits in ", size, ", but what ", later_.unsized,
      " takes shows only after that. Leave out {memory}, or fuse to a {volume} alone and "
      "`mesh` that");
}

void MemoryBudget::requirePeakWithin(size_t peak_bytes, size_t more_bytes,
                                     const Message& what) const {
  if (!is_of_process_ || peak_bytes <= limit_bytes_) return;
  throw ResourceError(Message(what, " took ", bytesText(static_cast<double>(peak_bytes)),
                              " of memory, which is over the budget. ",
                              adviseOnLimit(std::max(peak_bytes, takenBytes() + more_bytes)), "."));
}

void MemoryBudget::require(size_t bytes, const Message& what, const Message& other_cure) const {
  if (bytes < freeBytes()) return;
  platform::trimHeap();
  const size_t free_bytes = freeBytes();
  if (bytes < free_bytes) return;
  const size_t needed = takenBytes() + bytes;

  throw ResourceError(
      Message(what, " needs about ", bytesText(static_cast<double>(bytes)),
              " of memory, and there is room for ", bytesText(static_cast<double>(free_bytes)),
              needed + needed / 16 > limit_bytes_ ? Message(". ", adviseOnLimit(needed))
                                                  : Message(". Free some memory"),
              other_cure.empty() ? Message() : Message(", or ", other_cure), "."));
}

}  // namespace tsdf
