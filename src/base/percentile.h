#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace tsdf {

/// The value that has that share of the values below it, from 0 for the least to 1 for the
/// greatest. It reorders them, and returns 0 if there are none.
template <typename T>
T percentileOf(std::vector<T>& values, double share) {
  if (values.empty()) return T{};
  const auto below = static_cast<ptrdiff_t>(share * static_cast<double>(values.size()));
  const auto at = values.begin() + std::min(below, std::ssize(values) - 1);
  std::ranges::nth_element(values, at);
  return *at;
}

/// Of an even number of values, it is the greater of the middle two.
template <typename T>
T medianOf(std::vector<T> values) {
  return percentileOf(values, 0.5);
}

}  // namespace tsdf
