#include "base/stopping.h"

#include <utility>

namespace tsdf {
namespace {

thread_local const StopScope* innermost_scope = nullptr;

}  // namespace

StopScope::StopScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)), outer_(std::exchange(innermost_scope, this)) {}

StopScope::~StopScope() { innermost_scope = outer_; }

const StopScope* StopScope::current() { return innermost_scope; }

void throwIfStopped() {
  if (innermost_scope != nullptr && innermost_scope->isStopped()) throw Interrupted();
}

bool FirstFailure::attempt(const std::function<void()>& step) noexcept {
  try {
    step();
    return true;
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
    return false;
  }
}

void FirstFailure::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tsdf
