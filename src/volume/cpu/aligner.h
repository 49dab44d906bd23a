#pragma once

#include <mutex>

#include "base/parallel.h"
#include "rules/poses/alignment.h"

namespace tsdf {

/// As Backend::align(), for any `blocks` that many threads may read.
template <typename Blocks>
std::vector<AlignmentResult> alignOnHost(const AlignmentGrid& grid, const Blocks& blocks,
                                         std::span<const Probe> probes,
                                         std::span<const AlignmentTask> tasks) {
  std::vector<AlignmentResult> results(tasks.size());
  const size_t grain = tasks.size() >= static_cast<size_t>(threadCount()) ? SIZE_MAX : 640;
  parallelFor(tasks.size(), [&](size_t number) {
    const AlignmentTask& task = tasks[number];
    AlignmentResult& result = results[number];
    result.world_from_sensor = task.world_from_sensor;
    std::mutex mutex;
    do {
      const ProbePlacement placement(grid, task, result.world_from_sensor);
      result.sums = {};
      parallelRanges(task.probe_count, grain, [&](size_t begin, size_t end) {
        AlignmentSums sums{};
        for (const Probe& probe : probes.subspan(task.first_probe + begin, end - begin))
          placement.add(grid, blocks, probe, task.uses_color, sums);
        const std::scoped_lock lock(mutex);
        for (int word = 0; word < AlignmentSums::kWords; ++word)
          result.sums.words[word] += sums.words[word];
      });
    } while (takeStep(grid, task, result));
  });
  return results;
}

}  // namespace tsdf
