#pragma once

#include "options/plan.h"
#include "run/communicator.h"

namespace tsdf {

struct StartedBackend {
  std::unique_ptr<Backend> backend;
  /// What it may take of a GPU.
  size_t gpu_memory_bytes = 0;
};

/// What --backend asks for. For `auto` it is the CPU if that would be done before a GPU had
/// started, or if a GPU's driver would take much of the budget.
BackendKind chooseBackend(std::span<const FrameJob> jobs, double voxel_size_m,
                          const FusionOptions& options);

/// The processes on a machine take its GPUs in turn.
StartedBackend startBackend(BackendKind kind, const FusionOptions& options,
                            Communicator::Place on_machine);

}  // namespace tsdf
