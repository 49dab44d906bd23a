#pragma once

// The CUDA library's whole interface: plain host functions, with no CUDA type in sight.

#include "rules/backend/backend.h"
#include "rules/backend/ray_caster.h"

namespace tsdf::cuda {

/// Empty if the current GPU can run this build; otherwise the reason and the cure.
std::string whyUnusable();

/// Whether `kind` means the GPU on this machine. Throws ResourceError for kCuda without one.
inline bool isChosenBy(BackendKind kind) {
  if (kind == BackendKind::kCpu) return false;
  const std::string obstacle = whyUnusable();
  if (obstacle.empty() || kind == BackendKind::kAuto) return obstacle.empty();
  throw ResourceError(Message("cannot use CUDA: ", obstacle,
                              ". Or use {backend cpu}, which gives the same result."));
}

/// Makes current the GPU for that one of this machine's processes, if there are any GPUs. Returns
/// how many processes share it.
size_t chooseDevice(size_t process, size_t processes);

/// The free memory of the current GPU.
size_t freeMemoryBytes();
/// Whether the current GPU has no memory of its own, but shares the host's, as a Jetson's does.
bool isIntegrated();

/// Needs a usable GPU. The back end stays on the device that is current now.
std::unique_ptr<Backend> makeBackend(const BackendOptions& options);

/// Needs a usable GPU, to which it copies the scene.
std::unique_ptr<RayCaster> makeRayCaster(const RayScene& scene);

/// A copy of host memory in GPU memory.
std::shared_ptr<void> copyToDevice(const void* bytes, size_t size);

/// The median time of one bare copy of that size from pinned memory: the floor for uploads.
double uploadSeconds(size_t bytes);

}  // namespace tsdf::cuda
