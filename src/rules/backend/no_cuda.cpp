// Takes the CUDA library's place in a build that has none.

#include "rules/backend/cuda.h"
#include "tsdf/errors.h"

namespace tsdf::cuda {

std::string whyUnusable() {
  return "this build has no CUDA code. Install the CUDA Toolkit, and configure with "
         "-DTSDF_USE_CUDA=ON";
}

size_t chooseDevice(size_t /*process*/, size_t processes) { return processes; }

size_t freeMemoryBytes() { return 0; }

bool isIntegrated() { return false; }

std::unique_ptr<Backend> makeBackend(const BackendOptions& /*options*/) {
  throw ResourceError(whyUnusable());
}

std::unique_ptr<RayCaster> makeRayCaster(const RayScene& /*scene*/) {
  throw ResourceError(whyUnusable());
}

std::shared_ptr<void> copyToDevice(const void* /*bytes*/, size_t /*size*/) {
  throw ResourceError(whyUnusable());
}

double uploadSeconds(size_t /*bytes*/) { throw ResourceError(whyUnusable()); }

}  // namespace tsdf::cuda
