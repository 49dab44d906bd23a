#pragma once

#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// The kernel reads tasks and writes results in host memory, which spares two copies.
struct Exchange {
  AlignmentTask task;
  AlignmentResult result;
};

/// Where the groups that share a task add up their sums.
struct TeamTotals {
  uint64_t words[2][AlignmentSums::kWords];
  uint32_t arrivals;
};

/// Implements Backend::align(). It keeps its buffers from one call to the next.
class Aligner {
 public:
  std::vector<AlignmentResult> align(const AlignmentGrid& grid, const BlockTable& table,
                                     std::span<const Probe> probes,
                                     std::span<const AlignmentTask> tasks, const Stream& stream);

 private:
  DeviceArray<Probe> probes_;
  DeviceArray<TeamTotals> teams_;
  /// How many groups of the kernel the device runs at once, or 0 before that is known.
  unsigned groups_at_once_ = 0;
  std::shared_ptr<Exchange> exchanges_;
  size_t exchange_count_ = 0;
};

}  // namespace tsdf::cuda
