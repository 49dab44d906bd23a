#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tsdf {

/// START:STOP:STEP, as in Python.
struct FrameSlice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;

  /// A lone number is that one frame. Throws InputError.
  static FrameSlice parse(const std::string& text);
  [[nodiscard]] std::vector<size_t> indices(size_t count) const;
};

/// START:STOP in seconds from a dataset's start. A date, in seconds since 1970, stands for itself.
struct TimeRange {
  std::optional<double> start_s;
  std::optional<double> stop_s;

  /// Throws InputError.
  static TimeRange parse(const std::string& text);
  [[nodiscard]] bool holds(double time_s, double dataset_start_s) const;
};

}  // namespace tsdf
