#pragma once

#include <Python.h>

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

namespace tsdf::python {

/// Lets other Python threads run while the library works. Both calls are for the thread that made
/// this, and pass on what `body` throws.
class Gil {
 public:
  void without(const std::function<void()>& body) {
    state_ = PyEval_SaveThread();
    const std::exception_ptr error = errorOf(body);
    take();
    if (error) std::rethrow_exception(error);
  }

  /// Runs `body` with the GIL held. Call it only from within without().
  void with(const std::function<void()>& body) {
    take();
    const std::exception_ptr error = errorOf(body);
    state_ = PyEval_SaveThread();
    if (error) std::rethrow_exception(error);
  }

 private:
  static std::exception_ptr errorOf(const std::function<void()>& body) noexcept {
    try {
      body();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  /// While Python exits, older versions end a daemon thread here by unwinding its stack, which
  /// would abort the process. It sleeps instead, as it does in newer ones.
  void take() const {
    struct SleepIfUnwound {
      bool unwound = true;
      ~SleepIfUnwound() {
        if (!unwound) return;
        for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
      }
    } guard;
    PyEval_RestoreThread(state_);
    guard.unwound = false;
  }

  PyThreadState* state_ = nullptr;
};

/// Runs `body` with the GIL released, and returns its result.
template <typename Body>
auto withoutGil(const Body& body) {
  using Result = decltype(body());
  std::unique_ptr<Result> result;
  Gil().without([&] { result = std::make_unique<Result>(body()); });
  return std::move(*result);
}

}  // namespace tsdf::python
