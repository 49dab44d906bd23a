#include "apps/cli/process.h"

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace tsdf {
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

#ifdef _WIN32

void ignoreSignalsOfFailedWrites() {}

void setUnlessSet(const char* name, const char* value) {
  if (std::getenv(name) == nullptr) _putenv_s(name, value);
}

bool errorStreamIsTerminal() { return _isatty(_fileno(stderr)) != 0; }

#else

void ignoreSignalsOfFailedWrites() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

// NOLINTNEXTLINE(concurrency-mt-unsafe)
void setUnlessSet(const char* name, const char* value) { setenv(name, value, 0); }

bool errorStreamIsTerminal() { return isatty(STDERR_FILENO) == 1; }

#endif

}  // namespace tsdf
