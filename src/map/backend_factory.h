#pragma once

#include "backend/backend.h"

namespace tsdf {

/// kAuto takes the GPU where there is one. kCuda without one throws ResourceError.
std::unique_ptr<Backend> makeBackend(BackendKind kind, const BackendOptions& options = {});

}  // namespace tsdf
