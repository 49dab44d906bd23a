#pragma once

#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// The kernel reads tasks and writes results in host memory, which spares two copies.
struct Exchange {
  AlignmentTask task;
  AlignmentResult result;
};

/// Implements Backend::align(). It keeps its buffers from one call to the next.
class Aligner {
 public:
  std::vector<AlignmentResult> align(const AlignmentGrid& grid, const BlockTable& table,
                                     std::span<const Probe> probes,
                                     std::span<const AlignmentTask> tasks, const Stream& stream);

 private:
  DeviceArray<Probe> probes_;
  std::shared_ptr<Exchange> exchanges_;
  size_t exchange_count_ = 0;
};

}  // namespace tsdf::cuda
