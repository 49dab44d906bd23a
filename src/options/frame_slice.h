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

}  // namespace tsdf
