#pragma once

// Which blocks a back end that is full keeps.

#include <algorithm>
#include <cstdint>
#include <map>

namespace tsdf {

/// How many blocks each batch was the last to touch.
using BlocksByBatch = std::map<uint64_t, size_t>;

/// The latest batches stay, as far as their blocks are at most a quarter of all and at most
/// `most_blocks`. To keep more would make for many small spills.
inline uint64_t firstBatchToKeep(const BlocksByBatch& counts, size_t most_blocks) {
  size_t all = 0;
  for (const auto& [batch, count] : counts) all += count;
  size_t kept = 0;
  for (auto entry = counts.rbegin(); entry != counts.rend(); ++entry) {
    kept += entry->second;
    if (kept > std::min(all / 4, most_blocks)) return entry->first + 1;
  }
  return 0;
}

}  // namespace tsdf
