#include <atomic>
#include <csignal>

#include "base/platform.h"

namespace tsdf::platform {
namespace {

constexpr std::array<int, 2> kInterrupts = {SIGINT, SIGTERM};
std::atomic<bool> interrupt_noted = false;

void noteInterrupt(int signal) {
  interrupt_noted = true;
  std::signal(signal, SIG_DFL);
}

}  // namespace

InterruptGuard::InterruptGuard() {
  interrupt_noted = false;
  for (size_t i = 0; i < kInterrupts.size(); ++i) {
    earlier_handlers_[i] = std::signal(kInterrupts[i], noteInterrupt);
    // An ignored signal stays ignored, since a shell shields its background jobs that way.
    if (earlier_handlers_[i] == SIG_IGN) std::signal(kInterrupts[i], SIG_IGN);
  }
}

InterruptGuard::~InterruptGuard() {
  for (size_t i = 0; i < kInterrupts.size(); ++i) std::signal(kInterrupts[i], earlier_handlers_[i]);
}

bool InterruptGuard::interrupted() { return interrupt_noted; }

}  // namespace tsdf::platform
