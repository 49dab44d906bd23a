#include "api/array_photos.h"
#include "api/volume_state.h"
#include "io/image/image_file.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/mesh_output.h"
#include "pipeline/picture_output.h"
#include "pipeline/posing/dataset_photos.h"

namespace tsdf {
namespace {

/// A preset's steps are dropped if they lack their frames.
ModelFrames openFrames(const MeshOptions& options, ModelOptions& model, Map& map,
                       const OutputCheck& outputs, Call& call) {
  ModelOptions from_datasets = model;
  from_datasets.texture &= options.photo_arrays.empty();
  FusionPlan plan = options.fused_frames ? *options.fused_frames : FusionPlan();
  protectInputs(plan, outputs);
  if (!options.photos.empty() && (from_datasets.texture || model.drop_ghosts)) {
    call.begin("opening the photos");
    const bool needs_colors =
        from_datasets.texture && (options.given.hasOwn("texture") || !model.drop_ghosts);
    plan = planPhotos(options.photos, options, options.given, map, needs_colors, call.observer);
    protectInputs(plan, outputs);
  }
  ModelFrames frames = framesOf(plan, from_datasets, call);
  if (model.texture && !options.photo_arrays.empty())
    frames.photos = std::make_shared<ArrayPhotos>(options.photo_arrays);
  const Message reason = plan.jobs.empty()
                             ? Message("a volume holds none. Name their dataset with {photos}")
                             : Message("these frames have none");
  if (!frames.photos) doWithoutPhotos(reason, options, model, options.given, call);
  if (frames.depths.count == 0) doWithoutDepths(reason, model, options.given);
  return frames;
}

void requireUsed(const MeshOptions& options) {
  GivenOptions given = options.given;
  if (!options.photo_arrays.empty()) given.add("photos");
  requireTextureForItsOptions(options.model, given);
}

}  // namespace

Model makeModel(const VolumeOrFile& volume, MeshOptions options, const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    requireUsed(options);
    Model model(nullptr);
    call.withMap(volume, [&](Map& map) {
      const ModelFrames frames = openFrames(options, options.model, map, OutputCheck({}), call);
      call.begin("meshing");
      model = modelOf(map, options.model, frames, call.observer);
    });
    return model;
  });
}

MeshExport writeMeshes(const VolumeOrFile& volume, const MeshOptions& options, Call& call) {
  requireUsed(options);
  MeshOutput output(options.meshes, options.model, options.given);
  std::vector<Output> outputs = output.outputs();
  if (!options.preview.empty()) outputs.push_back(pictureOutput(options.preview));
  const OutputCheck check(outputs, inputsOf(options, {volume.file}));

  MeshExport done;
  call.withMap(volume, [&](Map& map) {
    const ModelFrames frames = openFrames(options, output.model, map, check, call);
    call.begin("meshing");
    StreamedMesh mesh = meshOf(map, output.model);
    call.report.endStage("mesh");
    reportSettings(map.header(), call.report);
    reportContent(map.summary(), call.report);

    if (!options.preview.empty()) expectPreview(map, output.model);
    FirstFailure failure;
    failure.attempt([&] { done = output.write(mesh, map, frames, call); });
    if (!options.preview.empty())
      failure.attempt(
          [&] { writePreview(options.preview, map, output.model, done.model, {}, call); });
    failure.rethrow();
  });
  call.report.addTimes();
  return done;
}

SavedMeshes saveMeshes(const VolumeOrFile& volume, MeshOptions options,
                       const RunObserver& observer) {
  return perform(options, observer, [&](Call& call) {
    const MeshExport done = writeMeshes(volume, options, call);
    return SavedMeshes{call.summary(), done.triangles, done.area_m2, done.volume_m3};
  });
}

}  // namespace tsdf
