#include "pipeline/suites/case_products.h"

#include "io/mesh/mesh_reader.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/held_out.h"
#include "pipeline/map_output.h"
#include "pipeline/mesh_output.h"
#include "pipeline/posing/dataset_photos.h"

namespace tsdf {
namespace {

/// Every frame of the datasets that has a pose, fused or not, so that a run which loses frames is
/// still held to all that they saw. A found pose serves only where none is given.
FusionPlan withAllFrames(const FusionPlan& plan) {
  FusionPlan all = plan;
  if (plan.held_out) {
    // Only a lone dataset can be tracked, and the frames of `against` are of another.
    std::ranges::copy_if(
        plan.held_out->jobs, std::back_inserter(all.jobs),
        [&](const FrameJob& job) { return job.dataset == plan.datasets.front().get(); });
  }
  std::erase_if(all.jobs, [](const FrameJob& job) { return job.source->why_no_pose.empty(); });
  for (size_t i = 0; i < plan.datasets.size(); ++i) {
    for (const FrameSource& frame : plan.datasets[i]->frames) {
      if (frame.why_no_pose.empty() && frame.skip_reason.empty())
        all.jobs.push_back({plan.datasets[i].get(), &frame, plan.ranges[i], false});
    }
  }
  return all;
}

void scoreOnTruth(const SuiteCase& item, const FusionPlan& plan, Mesh mesh, Call& call) {
  const EvaluationOptions& scoring = item.evaluation.scoring;
  const FusionPlan all = withAllFrames(plan);
  Culling culling = cullingBy(all, item.evaluation.cull, call.observer);
  culling.moves_with_mesh = true;
  call.begin("reading");
  call.memory.require(
      bytesForSamples(scoring, culling) + kBytesPerFileByte * InputFile(item.truth).size(),
      "scoring holds the true surface whole, and so");
  reportEvaluation(evaluateMesh(mesh, readMeshOrCloud(item.truth), scoring, culling, call.observer),
                   scoring, call.report);
  call.report.endStage("evaluate");
}

void measureModel(const SuiteCase& item, const FusionPlan& plan, Map& map, const Path& folder,
                  Call& call) {
  const GivenOptions& given = item.options.given;
  const std::string usual_format = item.options.model.texture ? "glb" : "ply";
  requireTextureForItsOptions(item.options.model, given);
  MeshOutput output({folder / ("model." + item.format.value_or(usual_format))}, item.options.model,
                    given);
  if (!hasPhotos(plan))
    doWithoutPhotos("these frames have none", item.options, output.model, given, call);
  if (!plan.hasImages()) doWithoutDepths("these frames are clouds", output.model, given);
  std::optional<MadeModel> made;
  {
    call.begin("meshing");
    StreamedMesh mesh = meshOf(map, output.model);
    call.report.endStage("mesh");
    made = output.write(mesh, map, framesOf(plan, output.model, call), call).model;
  }
  if (!plan.held_out && item.truth.empty()) return;

  ScoredModel model = modelInWorld(std::move(made), map, output.model);
  if (plan.held_out) scoreOnFrames(model, *plan.held_out, plan, item.evaluation.scoring, call);
  if (!item.truth.empty()) scoreOnTruth(item, plan, std::move(model.mesh), call);
}

/// A case that only names a preset is judged by its volume, even if that gives no model.
void tryToMeasureModel(const SuiteCase& item, const FusionPlan& plan, Map& map, const Path& folder,
                       Call& call) {
  try {
    measureModel(item, plan, map, folder, call);
  } catch (const Error& error) {
    call.warn(Message("the preset's model has no figures: ", error.message()));
  }
}

}  // namespace

void measureProducts(const SuiteCase& item, const FusionPlan& plan, Map& map, const Path& folder,
                     Call& call) {
  if (item.wants_model || plan.held_out) {
    measureModel(item, plan, map, folder, call);
  } else if (item.has_preset_model) {
    tryToMeasureModel(item, plan, map, folder, call);
  }
  if (!item.wants_map) return;
  FuseToFilesOptions asked = item.options;
  asked.meshes = {folder / "map.yaml"};
  call.begin("mapping");
  writeMaps(asked.meshes, map, mapOptionsOf(asked), call);
  call.report.endStage("map");
}

}  // namespace tsdf
