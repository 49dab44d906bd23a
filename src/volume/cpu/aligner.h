#pragma once

#include <mutex>

#include "base/parallel.h"
#include "rules/poses/alignment.h"

namespace tsdf {

/// As Backend::align(), for any `blocks` that many threads may read.
template <typename Blocks>
AlignmentResult alignOnHost(const AlignmentGrid& grid, const Blocks& blocks,
                            std::span<const Probe> probes, const AlignmentTask& task) {
  AlignmentResult result{task.world_from_sensor, {}, 0, 0};
  std::mutex mutex;
  do {
    const ProbePlacement placement(grid, task, result.world_from_sensor);
    result.sums = {};
    parallelRanges(probes.size(), 640, [&](size_t begin, size_t end) {
      AlignmentSums sums{};
      for (const Probe& probe : probes.subspan(begin, end - begin))
        placement.add(grid, blocks, probe, task.uses_color, sums);
      const std::scoped_lock lock(mutex);
      for (int word = 0; word < AlignmentSums::kWords; ++word)
        result.sums.words[word] += sums.words[word];
    });
  } while (takeStep(grid, task, result));
  return result;
}

}  // namespace tsdf
