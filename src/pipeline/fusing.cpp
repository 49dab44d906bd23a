#include "pipeline/fusing.h"

#include "advice/diagnosis.h"
#include "base/stopping.h"
#include "posing/pose_finding.h"

namespace tsdf {

FusionPlan openRun(const FusionOptions& options, const OptionValues& values,
                   const OutputCheck& outputs, const Observer& observer, bool has_ranks) {
  FusionPlan plan = planFusion(options, observer);
  requirePosesCanBeFound(plan, options, has_ranks);
  protectInputs(plan, outputs);
  warnOfOptionsForOtherFrames(values, plan.hasImages(), plan.hasScans(), observer);
  throwIfStopped();
  return plan;
}

std::unique_ptr<Map> fuseWhole(FusionPlan& plan, const FusionOptions& options,
                               const Observer& observer) {
  if (observer.should_stop() || findPoses(plan, options, observer).interrupted) throw Interrupted();
  Fusion fusion = fuse(plan, options, observer);
  if (observer.should_stop()) throw Interrupted();
  if (!fusion.stop_reason.empty()) throw ResourceError(fusion.stop_reason);
  if (fusion.map->isEmpty()) throw InputError(explainEmptyVolume(plan));
  return std::move(fusion.map);
}

}  // namespace tsdf
