#pragma once

#include "backend/cuda.h"
#include "cpu/cpu_backend.h"

namespace tsdf {

/// kAuto takes the GPU where there is one. kCuda without one throws ResourceError.
inline std::unique_ptr<Backend> makeBackend(BackendKind kind, const BackendOptions& options = {}) {
  return cuda::isChosenBy(kind) ? cuda::makeBackend(options) : makeCpuBackend(options);
}

}  // namespace tsdf
