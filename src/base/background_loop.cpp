#include "base/background_loop.h"

#include <tbb/task_group.h>

#include <atomic>
#include <exception>
#include <utility>
#include <vector>

#include "base/outputs.h"
#include "base/stopping.h"

namespace tsdf {

struct BackgroundLoop::State {
  std::function<void(size_t)> body;
  std::vector<std::exception_ptr> errors;
  std::atomic<size_t> next = 0;
  tbb::task_group calls;
};

BackgroundLoop::BackgroundLoop() : state_(std::make_unique<State>()) {}

BackgroundLoop::~BackgroundLoop() { wait(); }

void BackgroundLoop::start(size_t count, std::function<void(size_t)> body) {
  State& state = *state_;
  state.body = std::move(body);
  state.errors.assign(count, nullptr);
  state.next = 0;
  // Each call is a task of its own, so a thread that helps is never held for more than one.
  for (size_t task = 0; task < count; ++task) {
    state.calls.run([&state, outputs = OutputCheck::current()] {
      const StopScope whole_call;
      const OutputCheck::Scope for_callers_run(outputs);
      const size_t i = state.next++;
      try {
        state.body(i);
      } catch (...) {
        state.errors[i] = std::current_exception();
      }
    });
  }
}

void BackgroundLoop::wait() { state_->calls.wait(); }

void BackgroundLoop::finish() {
  wait();
  for (const std::exception_ptr& error : std::exchange(state_->errors, {})) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace tsdf
