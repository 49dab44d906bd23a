#pragma once

#include "options/plan.h"

namespace tsdf {

/// The back end that the options ask for. For kAuto it is the CPU if that would be done before a
/// GPU had started, or if a GPU's driver would take much of the budget.
BackendKind chooseBackend(std::span<const FrameJob> jobs, double voxel_size_m,
                          const FusionOptions& options);

}  // namespace tsdf
