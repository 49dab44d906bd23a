#include "bindings.h"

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

/// What a call asks for.
struct MeshRequest {
  MeshRequest(const nb::dict& keywords, std::vector<Photo> photos, const FusedFrames* fused)
      : options(optionsOf<MeshOptions>(keywords)),
        is_plain(keywords.size() == 1 && photos.empty()) {
    options.photo_arrays = std::move(photos);
    if (fused != nullptr) options.fused_frames = fused->plan;
  }

  MeshOptions options;
  /// Whether only `min_weight` was given, as it always is.
  bool is_plain;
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

nb::tuple mesh(const Volume& volume, MeshRequest& request, nb::handle listener) {
  TriangleMesh shape;
  ModelTexture texture;
  Transform mesh_from_world;
  observe(listener, [&](const RunObserver& observer) {
    // A plain mesh is copied a part at a time, and may be empty.
    if (request.is_plain) {
      return runStoppably(observer.should_stop,
                          [&] { shape = volume.mesh({request.options.model.min_weight}); });
    }
    const Model model = makeModel(volume, request.options, observer);
    shape = model.mesh();
    texture = model.texture();
    mesh_from_world = model.meshFromWorld();
  });
  return nb::make_tuple(arraysOf(shape), arraysOf(texture), numbersOf(mesh_from_world));
}

nb::tuple saveMesh(const Volume& volume, const nb::list& names, MeshRequest& request,
                   nb::handle listener) {
  for (const nb::handle name : names) request.options.meshes.push_back(pathFrom(name));
  const SavedMeshes done = observed(listener, [&](const RunObserver& observer) {
    return saveMeshes(volume, request.options, observer);
  });
  return nb::make_tuple(done.triangles, done.area_m2,
                        done.volume_m3 ? nb::cast(*done.volume_m3) : nb::none());
}

}  // namespace

void bindMeshes(nb::module_& module) {
  using nb::arg;
  const nb::class_<FusedFrames> frames(module, "FusedFrames");
  const nb::class_<Photo> photo(module, "Photo");
  module.def("photo", photoOf, nb::keep_alive<0, 1>());
  nb::class_<MeshRequest>(module, "MeshRequest")
      .def(nb::init<const nb::dict&, std::vector<Photo>, const FusedFrames*>(), arg(), arg(),
           arg().none(), nb::keep_alive<1, 3>());
  module.def("mesh", mesh).def("save_mesh", saveMesh);
}

}  // namespace tsdf::python
