#pragma once

#include <chrono>

namespace tsdf {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  /// Returns the seconds so far, and restarts the watch.
  double lap() {
    const double elapsed_s = seconds();
    start_ = std::chrono::steady_clock::now();
    return elapsed_s;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tsdf
