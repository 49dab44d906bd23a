#pragma once

// Ending long work early. Parallel loops and files ask by themselves, so only a long serial loop
// needs to call throwIfStopped().

#include <exception>
#include <functional>

#include "tsdf/observer.h"

namespace tsdf {

/// While one lives, work on its thread throws Interrupted soon after `should_stop` returns true.
/// One made with no function shields work that must not end halfway, such as changing a volume.
class StopScope {
 public:
  explicit StopScope(std::function<bool()> should_stop = {});
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

  /// The calling thread's innermost scope, or null.
  static const StopScope* current();
  [[nodiscard]] bool isStopped() const { return should_stop_ && should_stop_(); }

 private:
  std::function<bool()> should_stop_;
  const StopScope* outer_;
};

void throwIfStopped();

/// The same for a loop of quick steps, which asks only now and then.
inline void throwIfStopped(size_t step) {
  if (step % 4096 == 0) throwIfStopped();
}

/// Lets steps that do not need each other all be tried, and keeps the first failure for the end.
class FirstFailure {
 public:
  /// Returns whether the step succeeded.
  bool attempt(const std::function<void()>& step) noexcept;
  [[nodiscard]] bool happened() const { return failure_ != nullptr; }
  void rethrow() const;

 private:
  std::exception_ptr failure_;
};

}  // namespace tsdf
