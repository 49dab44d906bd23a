#pragma once

#include "backend/backend.h"

namespace tsdf {

std::unique_ptr<Backend> makeCpuBackend(const BackendOptions& options);

}  // namespace tsdf
