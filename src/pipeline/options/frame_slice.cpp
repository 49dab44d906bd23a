#include "pipeline/options/frame_slice.h"

#include <algorithm>

namespace tsdf {

std::vector<size_t> indicesOf(const FrameSlice& slice, size_t count) {
  const auto& [start, stop, step] = slice;
  const auto size = static_cast<int64_t>(count);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = size + lowest;
  const auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + size : index, lowest, highest);
  };
  int64_t at = step > 0 ? lowest : highest;
  int64_t end = step > 0 ? highest : lowest;
  if (start) at = place(*start);
  if (stop) end = place(*stop);
  std::vector<size_t> chosen;
  for (; step > 0 ? at < end : at > end; at += step) chosen.push_back(at);
  return chosen;
}

bool holds(const TimeRange& range, double time_s, double dataset_start_s) {
  const auto& [start_s, stop_s] = range;
  // Rounding must not decide about a frame that lies on a bound.
  constexpr double kSlackS = 1e-6;
  const auto is_before = [&](double bound_s) {
    return time_s + kSlackS < bound_s + (bound_s > 1e8 ? 0 : dataset_start_s);
  };
  return (!start_s || !is_before(*start_s)) && (!stop_s || is_before(*stop_s));
}

}  // namespace tsdf
