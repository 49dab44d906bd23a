#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace tsdf {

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

}  // namespace tsdf
