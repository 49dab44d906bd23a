#pragma once

// The few things that the project asks of oneTBB, whose headers stay out of every other file.

#include <cstddef>
#include <functional>
#include <memory>

namespace tsdf {

/// Calls `body(begin, end)` on pieces of [0, count), about `grain` long, on all threads. An
/// exception from any piece is rethrown.
void parallelRanges(size_t count, size_t grain, const std::function<void(size_t, size_t)>& body);

template <typename Body>
void parallelFor(size_t count, size_t grain, const Body& body) {
  parallelRanges(count, grain, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) body(i);
  });
}

template <typename Body>
void parallelFor(size_t count, const Body& body) {
  parallelFor(count, 1, body);
}

/// Like parallelFor, but the calls start in the order of their indices. With the longest first, no
/// thread is left with a long one at the end.
void parallelForInOrder(size_t count, const std::function<void(size_t)>& body);

/// Like parallelFor, but every call is made, and the exception of the lowest index is the one
/// rethrown. The error that a user sees then does not depend on timing.
void parallelForWithOrderedErrors(size_t count, const std::function<void(size_t)>& body);

/// Runs both to their ends, side by side where there is a thread for each. An exception from
/// `first` wins over one from `second`.
void runTogether(const std::function<void()>& first, const std::function<void()>& second);

/// A parallel loop that goes on while its caller does other things. Its calls share the threads
/// with all other loops, so one that is started early fills the gaps at the end of another.
class BackgroundLoop {
 public:
  BackgroundLoop();
  /// Waits for the calls, and drops their errors.
  ~BackgroundLoop();
  BackgroundLoop(const BackgroundLoop&) = delete;
  BackgroundLoop(BackgroundLoop&&) = delete;
  BackgroundLoop& operator=(const BackgroundLoop&) = delete;
  BackgroundLoop& operator=(BackgroundLoop&&) = delete;

  /// Starts `body(i)` for each i below `count`. No earlier loop may be running.
  void start(size_t count, std::function<void(size_t)> body);
  /// Helps with the calls until all are done.
  void wait();
  /// As wait(). It then throws the exception of the lowest index, if there was any.
  void finish();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// Runs `body` with that many threads for the functions above; 0 means one for each core.
void withThreads(int threads, const std::function<void()>& body);

int threadCount();

/// Runs `body`. While that waits for its own parallel work, the thread takes on no other.
void runIsolated(const std::function<void()>& body);

}  // namespace tsdf
