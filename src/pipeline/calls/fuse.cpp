#include "api/volume_state.h"
#include "io/datasets/found_poses.h"
#include "pipeline/call.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/reporting.h"
#include "rules/backend/cuda.h"

namespace tsdf {
namespace {

Trajectory trajectoryOf(const FusionPlan& plan) {
  Trajectory trajectory;
  for (const FrameJob& job : plan.jobs) {
    const FrameSource& frame = *job.source;
    trajectory.push_back({frame.file, frame.time_s, transformOf(job.worldFromSensor())});
  }
  return trajectory;
}

}  // namespace

FusedDatasets fuseToMemory(FusionOptions run, const FuseOptions& options, const OutputCheck& check,
                           Call& call) {
  // The volume outlives the run, so a small dataset is no reason to keep it off the GPU.
  static_cast<MapOptions&>(run) =
      mapOptionsOf(cuda::isChosenBy(options.backend) ? BackendKind::kCuda : BackendKind::kCpu,
                   {options.memory_bytes, options.gpu_memory_bytes, options.scratch});
  const auto plan = std::make_shared<FusionPlan>(openRun(run, check, call.observer));
  std::unique_ptr<Map> map = fuseWhole(*plan, run, call.observer, call.report);
  return {call.summary(), VolumeState::wrap(std::move(map)), trajectoryOf(*plan), plan};
}

FusedDatasets fuse(const Paths& datasets, FuseOptions options, const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    call.begin("opening");
    const OutputCheck check(std::array{poseOutput(options.save_poses)},
                            inputsOf(options, datasets));
    return fuseToMemory(resolveFusion(datasets, options), options, check, call);
  });
}

}  // namespace tsdf
