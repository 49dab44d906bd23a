#pragma once

#include <algorithm>
#include <vector>

#include "base/array.h"
#include "base/parallel.h"

namespace tsdf {

/// Erases the items for whose index `keeps` is false, on all threads, and leaves the others in
/// order. Of the items, `keeps` may read only the one that it is asked about.
template <typename T, typename Keeps>
void keepIf(Array<T>& items, const Keeps& keeps) {
  constexpr size_t kItemsPerShare = 1 << 13;
  std::vector<size_t> ends(divideRoundingUp(items.size(), kItemsPerShare));
  parallelFor(ends.size(), [&](size_t share) {
    size_t end = share * kItemsPerShare;
    for (size_t i = end, last = std::min(i + kItemsPerShare, items.size()); i < last; ++i) {
      const bool is_kept = keeps(i);
      items[end] = items[i];
      end += is_kept ? 1 : 0;
    }
    ends[share] = end;
  });
  size_t count = 0;
  for (size_t share = 0; share < ends.size(); ++share) {
    const size_t first = share * kItemsPerShare;
    if (count < first) std::copy(items.data() + first, items.data() + ends[share], &items[count]);
    count += ends[share] - first;
  }
  items.resize(count);
}

}  // namespace tsdf
