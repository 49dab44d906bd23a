#pragma once

#include "rules/backend/backend.h"
#include "rules/backend/cuda.h"

namespace tsdf {

std::unique_ptr<Backend> makeCpuBackend(const BackendOptions& options);

/// kAuto takes the GPU where there is one. kCuda without one throws ResourceError.
inline std::unique_ptr<Backend> makeBackend(BackendKind kind, const BackendOptions& options = {}) {
  return cuda::isChosenBy(kind) ? cuda::makeBackend(options) : makeCpuBackend(options);
}

}  // namespace tsdf
