#include "base/parallel.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "base/outputs.h"
#include "base/platform.h"
#include "base/stopping.h"

namespace tsdf {
namespace {

std::exception_ptr errorOf(const std::function<void()>& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void rethrowFirst(const std::vector<std::exception_ptr>& errors) {
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

/// Counts the calls that have asked for every core, whose arena looks like the default one.
std::atomic<int> calls_on_all_cores = 0;

}  // namespace

void parallelRanges(size_t count, size_t grain, const std::function<void(size_t, size_t)>& body) {
  throwIfStopped();
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  // An exception in a piece would make TBB cut short the loops within other pieces, in silence. So
  // a stop only skips the pieces that are left, and is thrown afterwards.
  const StopScope* scope = StopScope::current();
  const OutputCheck* outputs = OutputCheck::current();
  std::atomic<bool> is_stopped = false;
  tbb::parallel_for(
      tbb::blocked_range<size_t>(0, count, grain),
      [&](const tbb::blocked_range<size_t>& range) {
        if (scope != nullptr && scope == StopScope::current() && scope->isStopped())
          is_stopped = true;
        if (is_stopped) return;
        const StopScope whole_piece;
        const OutputCheck::Scope for_callers_run(outputs);
        body(range.begin(), range.end());
      },
      tbb::simple_partitioner());
  if (is_stopped) throw Interrupted();
}

void parallelForInOrder(size_t count, const std::function<void(size_t)>& body) {
  std::atomic<size_t> next = 0;
  parallelFor(count, [&](size_t /*any*/) { body(next++); });
}

void parallelForWithOrderedErrors(size_t count, const std::function<void(size_t)>& body) {
  std::vector<std::exception_ptr> errors(count);
  parallelFor(count, [&](size_t i) { errors[i] = errorOf([&] { body(i); }); });
  rethrowFirst(errors);
}

void runTogether(const std::function<void()>& first, const std::function<void()>& second) {
  std::exception_ptr second_error;
  tbb::task_group group;
  group.run([&, outputs = OutputCheck::current()] {
    const OutputCheck::Scope for_callers_run(outputs);
    second_error = errorOf(second);
  });
  const std::exception_ptr first_error = errorOf(first);
  group.wait();
  rethrowFirst({first_error, second_error});
}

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
      state.errors[i] = errorOf([&] { state.body(i); });
    });
  }
}

void BackgroundLoop::wait() { state_->calls.wait(); }

void BackgroundLoop::finish() {
  wait();
  rethrowFirst(std::exchange(state_->errors, {}));
}

void runIsolated(const std::function<void()>& body) { tbb::this_task_arena::isolate(body); }

void withThreads(int threads, const std::function<void()>& body) {
  if (threads <= 0) threads = threadCount();
  if (threads == threadCount() && threads == tbb::this_task_arena::max_concurrency()) {
    body();
    return;
  }
  // TBB allows one thread for each core. Its process-wide limit is touched only to go above that.
  std::optional<tbb::global_control> more;
  if (threads > tbb::info::default_concurrency())
    more.emplace(tbb::global_control::max_allowed_parallelism, threads);
  const int on_all_cores = threads == tbb::info::default_concurrency() ? 1 : 0;
  calls_on_all_cores += on_all_cores;
  const std::exception_ptr error = errorOf([&] { tbb::task_arena(threads).execute(body); });
  calls_on_all_cores -= on_all_cores;
  if (error) std::rethrow_exception(error);
}

int threadCount() {
  // TBB follows the affinity mask, but not a container's CPU quota.
  static const size_t quota_cores = platform::coresInControlGroups();
  static const int all_cores = tbb::info::default_concurrency();
  const int threads = tbb::this_task_arena::max_concurrency();
  if (threads != all_cores || calls_on_all_cores > 0) return threads;
  return static_cast<int>(std::min<size_t>(threads, quota_cores));
}

}  // namespace tsdf
