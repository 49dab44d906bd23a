#include "api/array_photos.h"
#include "api/volume_state.h"
#include "io/image/image_file.h"
#include "pipeline/calls/shared_steps.h"
#include "pipeline/mesh_output.h"
#include "pipeline/picture_output.h"
#include "pipeline/posing/dataset_photos.h"

namespace tsdf {
namespace {

/// Returns null if there is to be no texture. A preset's is dropped if there are no photos.
std::unique_ptr<PhotoSource> openPhotos(const MeshOptions& options, ModelOptions& model, Map& map,
                                        const OutputCheck& outputs, Call& call) {
  if (options.fused_frames) protectInputs(*options.fused_frames, outputs);
  if (!model.texture) return nullptr;
  if (!options.photo_arrays.empty()) return std::make_unique<ArrayPhotos>(options.photo_arrays);

  call.begin("opening the photos");
  FusionPlan plan = options.fused_frames ? *options.fused_frames : FusionPlan();
  if (!options.photos.empty()) {
    plan = planPhotos(options.photos, options, options.given, map, call.observer);
    protectInputs(plan, outputs);
  }
  std::unique_ptr<PhotoSource> photos = photosOf(std::move(plan));
  call.report.endStage("photos");
  if (!photos) {
    doWithoutPhotos(Message("a volume holds none. Name their dataset with {photos}"), model,
                    options.given, call);
  }
  return photos;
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
      const auto photos = openPhotos(options, options.model, map, OutputCheck({}), call);
      call.begin("meshing");
      model = modelOf(map, options.model, photos.get(), call.observer);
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
    const auto photos = openPhotos(options, output.model, map, check, call);
    call.begin("meshing");
    StreamedMesh mesh = meshOf(map, output.model);
    call.report.endStage("mesh");
    reportSettings(map.header(), call.report);
    reportContent(map.summary(), call.report);

    if (!options.preview.empty()) expectPreview(map, output.model);
    FirstFailure failure;
    failure.attempt([&] { done = output.write(mesh, map, photos.get(), call); });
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
