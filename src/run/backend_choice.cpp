#include "run/backend_choice.h"

#include "backend/cuda.h"
#include "base/parallel.h"
#include "map/backend_factory.h"

namespace tsdf {
namespace {

/// Roughly, on one core.
double cpuSeconds(const FrameJob& job, double voxel_size_m) {
  if (job.dataset->scans) {
    constexpr double kBytesPerPoint = 16;
    std::error_code error;
    const auto bytes = static_cast<double>(std::filesystem::file_size(job.source->file, error));
    return error ? 0 : 0.02 * bytes / kBytesPerPoint / 40000;
  }
  // The default voxel is to a scene what 1 cm is to a room.
  const double usual_m =
      job.dataset->default_voxel_m > 0 ? job.dataset->default_voxel_m : 2 * voxel_size_m;
  const double fineness = std::max(usual_m / voxel_size_m, 0.4);
  return (job.color && !job.source->color.empty() ? 0.005 : 0.003) * fineness * fineness;
}

}  // namespace

BackendKind chooseBackend(std::span<const FrameJob> jobs, double voxel_size_m,
                          const FusionOptions& options) {
  if (options.backend != BackendKind::kAuto) return options.backend;
  if (options.memory.limitBytes() < 384 * kMegabyte) return BackendKind::kCpu;
  constexpr double kGpuStartS = 0.3;
  double left_s = kGpuStartS * threadCount() / (options.carve ? 2 : 1);
  for (const FrameJob& job : jobs) {
    left_s -= cpuSeconds(job, voxel_size_m);
    if (left_s < 0) return BackendKind::kAuto;
  }
  return BackendKind::kCpu;
}

StartedBackend startBackend(BackendKind kind, const FusionOptions& options,
                            Communicator::Place on_machine) {
  size_t sharers = 1;
  if (kind != BackendKind::kCpu && on_machine.size > 1)
    sharers = cuda::chooseDevice(on_machine.rank, on_machine.size);
  BackendOptions tuning = options.tuning;
  if (kind == BackendKind::kCpu || !cuda::whyUnusable().empty()) return {makeBackend(kind, tuning)};

  const size_t bytes = options.gpu_memory_bytes.value_or(cuda::freeMemoryBytes() / 8 * 7 / sharers);
  // The usual room at the start could be over a small limit.
  if (bytes < 2048 * kMegabyte) tuning.initial_blocks = 1024;
  return {makeBackend(kind, tuning), bytes};
}

}  // namespace tsdf
