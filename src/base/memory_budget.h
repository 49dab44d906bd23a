#pragma once

#include <functional>

#include "base/message.h"

namespace tsdf {

constexpr size_t kMegabyte = size_t{1} << 20;
constexpr size_t kLeastMemoryBytes = 64 * kMegabyte;
constexpr size_t kLeastGpuMemoryBytes = 128 * kMegabyte;

/// What a run will take beyond the step that it is at. A budget that an error advises has room for
/// this too, so that the run does not fail again further on.
struct LaterSteps {
  size_t bytes = 0;
  /// A larger budget allows more threads, and each of those takes this much.
  size_t bytes_per_thread = 0;
  /// Names a step whose size cannot be known before the volume is fused. No budget is then advised.
  Message unsized{};
};

/// A limit on host memory, and a way to learn how much of it is free. Any thread may use it.
///
/// The program owns its process, so it measures all resident memory, that of drivers too. Inside a
/// user's program only our own bytes count, and nothing is free once the machine runs short.
class MemoryBudget {
 public:
  /// Has no limit but the machine's.
  MemoryBudget() = default;
  static MemoryBudget ofOwnBytes(size_t limit_bytes);
  static MemoryBudget ofProcess(size_t limit_bytes);
  /// For a process that may take most of what is free, or its share of that.
  static MemoryBudget ofWhatIsFree(size_t processes = 1);
  /// For one of several users. A budget of the process stays as it is, since it measures them all.
  [[nodiscard]] MemoryBudget share(double part) const;
  /// Gives a budget of own bytes its count. A budget of the process ignores it.
  void countWith(std::function<size_t()> own_bytes) { own_bytes_ = std::move(own_bytes); }

  /// Counts bytes as taken that no measure shows, such as an integrated GPU's.
  void setAside(size_t bytes) { set_aside_bytes_ = bytes; }

  /// The threads that the run would take if the budget allowed them all.
  void wantThreads(size_t threads) { wanted_threads_ = threads; }
  [[nodiscard]] size_t wantedThreads() const { return wanted_threads_; }
  [[nodiscard]] LaterSteps& laterSteps() { return later_; }
  /// This budget, for a step after which others take `bytes` more.
  [[nodiscard]] MemoryBudget followedBy(size_t bytes) const;

  [[nodiscard]] bool hasLimit() const { return limit_bytes_ != SIZE_MAX; }
  [[nodiscard]] size_t limitBytes() const { return limit_bytes_; }
  /// What may still be taken, once `reserved_bytes` and a margin for small things are set aside.
  [[nodiscard]] size_t freeBytes(size_t reserved_bytes = 0) const;
  /// Buffers are sized by the count of threads, so a budget allows only so many of `wanted`.
  [[nodiscard]] int allowedThreads(size_t wanted) const;
  /// Throws ResourceError unless that much is free. The message starts with `what`, and ends with
  /// `other_cure` if there is one.
  void require(size_t bytes, const Message& what, const Message& other_cure = {}) const;

  /// For work whose size shows only once it is done. If a budget of the process is under
  /// `peak_bytes`, it throws as require() does, with a figure that leaves `more_bytes` too.
  void requirePeakWithin(size_t peak_bytes, size_t more_bytes, const Message& what) const;

 private:
  [[nodiscard]] size_t takenBytes() const;
  /// The least limit that leaves room for what takes `needed_bytes` now, and for the later steps.
  [[nodiscard]] size_t limitFor(size_t needed_bytes) const;
  [[nodiscard]] Message adviseOnLimit(size_t needed_bytes) const;

  size_t limit_bytes_ = SIZE_MAX;
  size_t set_aside_bytes_ = 0;
  size_t wanted_threads_ = 1;
  LaterSteps later_;
  bool is_of_process_ = false;
  std::function<size_t()> own_bytes_ = [] { return size_t{0}; };
};

}  // namespace tsdf
