#include "meshes.h"

#include "api/array_photos.h"
#include "api/volume_state.h"
#include "conversions.h"
#include "formats/mesh/mesh_export.h"
#include "options/model_options.h"
#include "options/presets.h"
#include "posing/dataset_photos.h"

namespace tsdf::python {
namespace {

Photo photoOf(const Tensor& colors, const Doubles<4>& intrinsics, const Doubles<4, 4>& pose) {
  return {.colors = colors.data<uint8_t>(),
          .width = static_cast<int>(colors.array.shape(1)),
          .height = static_cast<int>(colors.array.shape(0)),
          .intrinsics = intrinsicsOf(intrinsics.data()),
          .world_from_camera = transformOf(pose.data()),
          .color_format = colors.colorFormat(),
          .row_stride_bytes = colors.rowBytes(0)};
}

/// What a call asks for. `fused` is the plan that the volume came from, if that had photos.
struct MeshRequest {
  MeshRequest(const nb::dict& texts, std::vector<Photo> given, const FusionPlan* plan)
      : values(valuesOf(textsOf(texts))), arrays(std::move(given)), fused(plan) {
    applyConfigAndPreset(values, std::array{meshOptions(), placementOptions()});
    options = readModelOptions(values);
    if (!arrays.empty() && !options.texture)
      throw InputError(Message("{photos} is for a texture. Add {texture}, or leave it out."));
  }

  /// Drops a preset's texture if there are no photos.
  std::unique_ptr<PhotoSource> openPhotos(Map& map, const OutputCheck& outputs,
                                          const Observer& observer) {
    if (fused != nullptr) protectInputs(*fused, outputs);
    if (!options.texture) return nullptr;
    if (!arrays.empty()) return std::make_unique<ArrayPhotos>(arrays);
    if (const std::optional<Path> dataset = values.path("photos")) {
      FusionPlan plan = planPhotos(*dataset, {}, map.header(), map.memory(), observer);
      protectInputs(plan, outputs);
      return photosOf(std::move(plan));
    }
    if (fused != nullptr) return photosOf(*fused);
    if (!values.isOwn("texture")) {
      observer.warn(Message("the model gets no texture, since there are no {photos}"));
      options.texture = false;
    }
    return nullptr;
  }

  OptionValues values;
  ModelOptions options;
  std::vector<Photo> arrays;
  const FusionPlan* fused;
};

nb::tuple arraysOf(TriangleMesh& mesh) {
  // Open3D and PyTorch take only signed indices.
  if (mesh.vertices_m.size() > INT32_MAX)
    throw ResourceError("the mesh has too many vertices for int32. Use a larger voxel.");
  return nb::make_tuple(arrayOf<double>(mesh.vertices_m), arrayOf<int32_t>(mesh.triangles),
                        arrayOf<float>(mesh.normals), arrayOf<uint8_t>(mesh.colors));
}

nb::tuple arraysOf(ModelTexture& texture) {
  nb::list pages;
  for (ModelTexture::Page& page : texture.pages)
    pages.append(nb::make_tuple(page.height, arrayOf<uint8_t>(page.colors)));
  return nb::make_tuple(pages, arrayOf<int32_t>(texture.triangle_pages),
                        arrayOf<float>(texture.triangle_uvs));
}

nb::tuple mesh(const Volume& volume, MeshRequest& request, const nb::callable& warn) {
  TriangleMesh shape;
  ModelTexture texture;
  Transform mesh_from_world;
  listening(warn, [&](const Listener& listener) {
    // A plain mesh is copied a part at a time, and may be empty.
    if (!firstEditOf(request.options) && !request.options.bounds) {
      shape = volume.mesh({request.options.min_weight});
      return;
    }
    relayTo(listener, [&](const Observer& observer) {
      VolumeState::of(volume).read([&](Map& map) {
        const std::unique_ptr<PhotoSource> photos =
            request.openPhotos(map, OutputCheck({}), observer);
        const Model model = modelOf(map, request.options, photos.get(), observer);
        shape = model.mesh();
        texture = model.texture();
        mesh_from_world = model.meshFromWorld();
      });
    });
  });
  return nb::make_tuple(arraysOf(shape), arraysOf(texture), numbersOf(mesh_from_world));
}

nb::tuple saveMesh(const Volume& volume, const nb::list& names, MeshRequest& request,
                   const nb::callable& warn) {
  std::vector<MeshFile> files;
  for (const nb::handle name : names) files.emplace_back(pathFrom(name), &kWebPage);
  if (request.values.isOwn("texture")) requirePlaceForTexture(request.options, files);
  request.options.texture &= holdsTexture(files);
  const OutputCheck check(outputsOf(request.options, files));
  MeshExport done;
  listening(warn, [&](const Listener& listener) {
    relayTo(listener, [&](const Observer& observer) {
      VolumeState::of(volume).read([&](Map& map) {
        const std::unique_ptr<PhotoSource> photos = request.openPhotos(map, check, observer);
        StreamedMesh parts = meshOf(map, request.options);
        done = exportMesh(parts, map, request.options, photos.get(), files, observer);
      });
      for (const std::string& rounding : done.roundings) observer.warn(rounding);
    });
  });
  return nb::make_tuple(done.triangles, done.area_m2,
                        done.volume_m3 ? nb::cast(*done.volume_m3) : nb::none());
}

}  // namespace

void bindMeshes(nb::module_& module) {
  using nb::arg;
  const nb::class_<FusionPlan> plan(module, "Plan");
  const nb::class_<Photo> photo(module, "Photo");
  module.def("photo", photoOf, nb::keep_alive<0, 1>());
  nb::class_<MeshRequest>(module, "MeshRequest")
      .def(nb::init<const nb::dict&, std::vector<Photo>, const FusionPlan*>(), arg(), arg(),
           arg().none(), nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>());
  module.def("mesh", mesh).def("save_mesh", saveMesh);
}

}  // namespace tsdf::python
