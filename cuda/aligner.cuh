#pragma once

#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// Where the thread blocks add up their sums.
struct TeamTotals {
  uint64_t words[2][AlignmentSums::kWords];
  uint32_t arrivals;
};

/// Implements Backend::align(). It keeps its buffers from one call to the next.
class Aligner {
 public:
  AlignmentResult align(const AlignmentGrid& grid, const BlockTable& table,
                        std::span<const Probe> probes, const AlignmentTask& task,
                        const Stream& stream);

 private:
  DeviceArray<Probe> probes_;
  DeviceArray<TeamTotals> totals_;
  /// How many thread blocks of the kernel the device runs at once, or 0 before that is known.
  unsigned groups_at_once_ = 0;
  PinnedArray<AlignmentResult> result_;
};

}  // namespace tsdf::cuda
