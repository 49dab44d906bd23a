#include "pipeline/calls/shared_steps.h"

#include "base/stopping.h"
#include "pipeline/advice/diagnosis.h"
#include "pipeline/fusion/object_survey.h"
#include "pipeline/options/frame_choice.h"
#include "pipeline/options/option_tables.h"
#include "pipeline/posing/pose_finding.h"
#include "pipeline/reporting.h"

namespace tsdf {

namespace {

void warnOfOptionsForOtherFrames(const FusionOptions& options, const FusionPlan& plan,
                                 const Observer& observer) {
  InputOptions any;
  if (!plan.hasScans())
    warnOfUnused(cloudRows(any).options, options.given, "there are no point clouds", observer);
  if (plan.hasImages()) return;
  warnOfUnused(imageRows(any).options, options.given, "there are no depth images", observer);
}

}  // namespace

FusionPlan openRun(const FusionOptions& options, const OutputCheck& outputs,
                   const Observer& observer, bool has_ranks, const ListingHook& after_listing) {
  FusionPlan plan = planFusion(options, observer, after_listing);
  requirePosesCanBeFound(plan, options, has_ranks);
  if (options.find_object && !options.track) requireOrbit(plan);
  protectInputs(plan, outputs);
  warnOfOptionsForOtherFrames(options, plan, observer);
  throwIfStopped();
  return plan;
}

void completePlan(FusionPlan& plan, const FusionOptions& options, const Observer& observer) {
  settleNoise(plan);
  setAsideHeldOut(plan);
  if (options.find_object) fitGridToObject(plan, options, observer);
}

std::unique_ptr<Map> fuseWhole(FusionPlan& plan, const FusionOptions& options,
                               const Observer& observer, Report& report) {
  const PoseReport poses = findPoses(plan, options, observer);
  if (poses.interrupted) throw Interrupted();
  completePlan(plan, options, observer);
  Fusion fusion = fuse(plan, options, observer);
  if (observer.should_stop()) throw Interrupted();
  if (!fusion.stop_reason.empty()) throw ResourceError(fusion.stop_reason);
  if (fusion.map->isEmpty()) throw InputError(explainEmptyVolume(plan));
  reportFusion(plan, fusion, report);
  reportPoses(poses, options, report);
  return std::move(fusion.map);
}

}  // namespace tsdf
