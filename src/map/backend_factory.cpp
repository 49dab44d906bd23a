#include "map/backend_factory.h"

#include "backend/cuda.h"
#include "cpu/cpu_backend.h"
#include "tsdf/errors.h"

namespace tsdf {

std::unique_ptr<Backend> makeBackend(BackendKind kind, const BackendOptions& options) {
  if (kind == BackendKind::kCpu) return makeCpuBackend(options);
  const std::string obstacle = cuda::whyUnusable();
  if (obstacle.empty()) return cuda::makeBackend(options);
  if (kind == BackendKind::kAuto) return makeCpuBackend(options);
  throw ResourceError(
      concat("cannot use CUDA: ", obstacle, ". --backend cpu gives the same result."));
}

}  // namespace tsdf
