#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

namespace tsdf {

/// At most `most` of the items, at even steps from the first on.
template <std::ranges::random_access_range Items>
std::vector<std::ranges::range_value_t<Items>> spreadEvenly(const Items& items, size_t most) {
  const size_t count = std::min(items.size(), most);
  std::vector<std::ranges::range_value_t<Items>> chosen;
  chosen.reserve(count);
  for (size_t i = 0; i < count; ++i) chosen.push_back(items[i * items.size() / count]);
  return chosen;
}

}  // namespace tsdf
