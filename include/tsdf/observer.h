#pragma once

// How a call of <tsdf/pipeline.h> talks to its caller while it works.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tsdf {

/// How messages name an option: `max_depth_m` for C++, `--max-depth`, or Python's `max_depth`.
enum class Naming : std::uint8_t { kFields, kFlags, kKeywords };

struct Progress {
  /// What is going on, such as "tracking", "fusing" or "texturing".
  std::string_view stage;
  /// The steps of the stage. The total is 0 where they cannot be counted.
  std::size_t done = 0;
  std::size_t total = 0;
  /// The time since the stage began.
  double elapsed_s = 0;
  /// An estimate of the time that it will still take, once there is one.
  std::optional<double> remaining_s{};
};

/// Any of the functions may be left empty. They are called one at a time, but not from one thread.
struct RunObserver {
  /// The result has all warnings too.
  std::function<void(const std::string&)> warn{};
  /// Gets what is neither a fault nor a result, such as where work was kept.
  std::function<void(const std::string&)> note{};
  /// Gets each line of a result that comes bit by bit, as a suite's does.
  std::function<void(const std::string&)> result_line{};
  /// This is called as each stage begins, and then about ten times a second.
  std::function<void(const Progress&)> progress{};
  /// Once this returns true, the call ends soon. It is asked often, so it should be quick.
  std::function<bool()> should_stop{};
  Naming naming = Naming::kFields;
};

/// Ends a call that its observer has stopped. It is no Error, since nothing is wrong.
struct Interrupted : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

}  // namespace tsdf
