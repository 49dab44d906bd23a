#include <atomic>
#include <chrono>
#include <csignal>

#include "base/platform.h"

namespace tsdf::platform {
namespace {

constexpr std::array<int, 2> kInterrupts = {SIGINT, SIGTERM};
/// `timeout` and many launchers signal both a process and its group, so one request arrives twice.
constexpr std::chrono::seconds kSameRequest{1};

using Clock = std::chrono::steady_clock;
constexpr Clock::time_point kNever = Clock::time_point::max();
std::atomic<Clock::time_point> first_interrupt = kNever;

void noteInterrupt(int signal) {
  const Clock::time_point now = Clock::now();
  Clock::time_point first = kNever;
  if (first_interrupt.compare_exchange_strong(first, now) || now - first < kSameRequest) {
    // Windows removes a handler when it calls it.
    std::signal(signal, noteInterrupt);
    return;
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

InterruptGuard::InterruptGuard() {
  first_interrupt = kNever;
  for (size_t i = 0; i < kInterrupts.size(); ++i) {
    earlier_handlers_[i] = std::signal(kInterrupts[i], noteInterrupt);
    // An ignored signal stays ignored, since a shell shields its background jobs that way.
    if (earlier_handlers_[i] == SIG_IGN) std::signal(kInterrupts[i], SIG_IGN);
  }
}

InterruptGuard::~InterruptGuard() {
  for (size_t i = 0; i < kInterrupts.size(); ++i) std::signal(kInterrupts[i], earlier_handlers_[i]);
}

bool InterruptGuard::interrupted() { return first_interrupt.load() != kNever; }

}  // namespace tsdf::platform
