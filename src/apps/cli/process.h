#pragma once

// What the program asks of its process: signals, the terminal and the environment.

#include <array>

namespace tsdf {

/// While one lives, a first Ctrl-C or request to terminate is only noted. Another, a second or
/// more later, ends the process.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  static bool interrupted();

 private:
  std::array<void (*)(int), 2> earlier_handlers_{};
};

/// A write to a closed pipe or past `ulimit -f` then fails like any other, and kills no run.
void ignoreSignalsOfFailedWrites();

/// Sets a variable of the environment. Call it before any thread starts.
void setUnlessSet(const char* name, const char* value);

bool errorStreamIsTerminal();

}  // namespace tsdf
