#include "io/datasets/dataset_stream.h"
#include "pipeline/fusion/fusion.h"

#include "base/parallel.h"
#include "rules/backend/cuda.h"

namespace tsdf {
namespace {

/// Estimates the time that a GPU would save one thread on the frame. A voxel size of 0 is the
/// default.
double cpuSeconds(const FrameJob& job, double voxel_size_m, const FusionOptions& options) {
  const double of_rule = options.weighting == Weighting::kSensor ? 1.6 : 1;
  if (job.dataset->scans) {
    constexpr double kBytesPerPoint = 16;
    // Clearing along a scan's rays takes this many times as long as fusing its points.
    const double of_rays = options.carve || options.free_space ? 8 : 1;
    const auto bytes = static_cast<double>(job.dataset->files->bytesOf(job.source->file));
    return of_rule * of_rays * 0.02 * bytes / kBytesPerPoint / 40000;
  }
  // The times below are for 1 cm voxels in a room, and a dataset's default voxel costs the same.
  const double usual_m =
      job.dataset->default_voxel_m > 0 ? job.dataset->default_voxel_m : 2 * voxel_size_m;
  const double fineness = voxel_size_m > 0 ? std::max(usual_m / voxel_size_m, 0.4) : 1;
  return of_rule * (job.color && !job.source->color.empty() ? 0.0064 : 0.0031) * fineness *
         fineness;
}

}  // namespace

size_t framesPerBatch(const FusionPlan& plan, const FusionOptions& options) {
  constexpr double kMostBatchS = 0.3;
  if (options.backend == BackendKind::kCuda) return kBatchFrames;
  const double frame_s = cpuSeconds(plan.jobs.front(), plan.settings.voxel_size_m, options);
  const double frames = threadCount() * std::max(kMostBatchS / std::max(frame_s, 1e-6), 2.0);
  return std::min(static_cast<size_t>(frames), kBatchFrames);
}

BackendKind chooseBackend(std::span<const FrameJob> jobs, double voxel_size_m,
                          const FusionOptions& options) {
  if (options.backend != BackendKind::kAuto) return options.backend;
  if (options.memory.limitBytes() < 384 * kMegabyte) return BackendKind::kCpu;
  // A GPU takes this long to start and to end. Where the estimate is off by a factor of two, the
  // wrong choice costs no more than that.
  constexpr double kGpuStartS = 0.24;
  double left_s = kGpuStartS * threadCount() / (options.carve ? 2 : 1);
  for (const FrameJob& job : jobs) {
    left_s -= cpuSeconds(job, voxel_size_m, options);
    if (left_s < 0) return BackendKind::kAuto;
  }
  return BackendKind::kCpu;
}

void GpuHeadStart::beginIfWanted(std::span<const FrameJob> jobs, const FusionOptions& options) {
  // The steps before fusing do not allow for a driver's memory, so a small budget has no head
  // start.
  if (start_.valid() || options.memory.limitBytes() < 4096 * kMegabyte) return;
  if (options.shard && options.backend == BackendKind::kAuto) return;
  // Weighing looks at each cloud's file, and thousands of those may each be a dataset.
  if (4 * jobs.size() < 5 * weighed_jobs_) return;
  weighed_jobs_ = jobs.size();
  if (chooseBackend(jobs, options.voxel_size_m, options) != BackendKind::kCpu)
    start_ = std::async(std::launch::async, cuda::whyUnusable);
}

}  // namespace tsdf
