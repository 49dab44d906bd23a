#include "api/array_photos.h"
#include "api/volume_state.h"
#include "base/file.h"
#include "base/option_rows.h"
#include "base/parallel.h"
#include "io/mesh/mesh_export.h"
#include "volume/frames/array_checks.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

constexpr size_t kTaskItems = 1 << 14;

std::array<uint8_t, 3> rgbOf(Rgba color) {
  return arrayOf(Vec3<uint32_t>{color, color >> 8, color >> 16}.as<uint8_t>());
}

Viewpoint checkedViewpoint(const Intrinsics& intrinsics, int width, int height,
                           const Transform& world_from_camera) {
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxImageSide) {
    throw InputError(concat("the image is ", width, "x", height, ". Give each side from 1 to ",
                            kMaxImageSide, " pixels."));
  }
  requireValid(intrinsics, "intrinsics");
  return {width, height, intrinsics, checkedPose(world_from_camera, "world_from_camera")};
}

double floatRoundingM(const Mesh& mesh) {
  double most_m = 0;
  for (const Vertex& vertex : mesh.vertices) {
    for (const double exact_m : arrayOf(vertex.position_m))
      most_m = std::max(most_m, std::fabs(exact_m - static_cast<float>(exact_m)));
  }
  return most_m;
}

void appendPart(const Mesh& part, bool colored, TriangleMesh& mesh) {
  const size_t first = mesh.vertices_m.size();
  mesh.vertices_m.resize(first + part.vertices.size());
  mesh.normals.resize(mesh.vertices_m.size());
  mesh.colors.resize(colored ? mesh.vertices_m.size() : 0);
  parallelFor(part.vertices.size(), kTaskItems, [&](size_t i) {
    mesh.vertices_m[first + i] = arrayOf(part.vertices[i].position_m);
    mesh.normals[first + i] = arrayOf(part.vertices[i].normal);
    if (colored) mesh.colors[first + i] = rgbOf(part.vertices[i].color);
  });
  for (const Triangle& triangle : part.triangles)
    mesh.triangles.push_back(std::to_array(triangle.vertices));
}

MeshFile libraryMeshFile(const Path& path, bool is_textured) {
  const std::vector<std::string> formats = {".ply", ".obj", ".stl", ".glb"};
  if (std::ranges::find(formats, extensionOf(path)) == formats.end()) {
    throw InputError(concat(path, ": the library writes no mesh with this extension. Use one of: ",
                            join(formats, ", "), "."));
  }
  MeshFile file(path);
  checkOutputs(file.outputs(is_textured));
  return file;
}

StreamedMesh surfaceOf(Map& map, const SurfaceOptions& options) {
  return map.mesh(options.min_weight, {}, options.keeps_crumbs ? Crumbs::kKeep : Crumbs::kDrop);
}

MeshMeter meterOf(const MadeModel& model) {
  MeshMeter meter(model.style.voxel_size_m);
  meter.add(model.mesh);
  return meter;
}

}  // namespace

TriangleMesh Volume::mesh(const SurfaceOptions& options) const {
  TriangleMesh mesh;
  VolumeState::of(*this).read([&](Map& map) {
    const StreamedMesh parts = surfaceOf(map, options);
    const bool colored = map.header().hasColor();
    mesh.vertices_m.reserve(parts.vertices());
    mesh.normals.reserve(parts.vertices());
    mesh.colors.reserve(colored ? parts.vertices() : 0);
    mesh.triangles.reserve(parts.triangles());
    parts.forEachPart([&](const Mesh& part) { appendPart(part, colored, mesh); });
  });
  return mesh;
}

SavedMesh Volume::saveMesh(const Path& path, const SurfaceOptions& options) const {
  SavedMesh saved;
  VolumeState::of(*this).read([&](Map& map) {
    const MeshFile file = libraryMeshFile(path, false);
    StreamedMesh mesh = surfaceOf(map, options);
    if (mesh.triangles() == 0) {
      throw InputError(
          concat(path, ": not written, since the volume has no surface. ",
                 options.min_weight > 0 ? "Lower min_weight, or integrate" : "Integrate",
                 " frames that have readings within their range."));
    }
    const MeshExport done = exportMesh(mesh, map, {options.min_weight}, {}, {&file, 1});
    if (done.model && !done.roundings.empty()) saved.rounding_m = floatRoundingM(done.model->mesh);
  });
  return saved;
}

Model modelOf(Map& map, const ModelOptions& options, const ModelFrames& frames,
              const Observer& observer) {
  requireInRange(options, shapeRows);
  requireInRange(options, placementRows);
  StreamedMesh mesh = meshOf(map, options);
  requireSurface(mesh, map, options, {});
  return Model(std::make_shared<MadeModel>(makeModel(mesh, map, options, frames, {}, observer)));
}

Model Volume::model(const ModelOptions& options, const std::vector<Photo>& photos) const {
  const ModelFrames frames{photos.empty() ? nullptr : std::make_shared<ArrayPhotos>(photos)};
  Model model(nullptr);
  VolumeState::of(*this).read([&](Map& map) { model = modelOf(map, options, frames); });
  return model;
}

TriangleMesh Model::mesh() const {
  TriangleMesh mesh;
  runForCaller([&] { appendPart(made_->mesh, made_->style.colored, mesh); });
  return mesh;
}

ModelTexture Model::texture() const {
  ModelTexture texture;
  if (!made_->style.texture) return texture;
  for (const Image& image : made_->style.texture->pages) {
    texture.pages.push_back({image.width(), image.height(), {}});
    texture.pages.back().colors.resize(image.pixels());
    std::transform(image.data<Rgba>(), image.data<Rgba>() + image.pixels(),
                   texture.pages.back().colors.begin(), rgbOf);
  }
  for (const auto& [page, corners] : made_->style.texture->patches) {
    texture.triangle_pages.push_back(page);
    texture.triangle_uvs.push_back(corners);
  }
  return texture;
}

Transform Model::meshFromWorld() const { return transformOf(made_->mesh_from_world); }

double Model::areaM2() const {
  return meterOf(*made_).areaM2(made_->style.voxel_size_m / made_->style.scale);
}

std::optional<double> Model::volumeM3() const {
  return meterOf(*made_).volumeM3(made_->style.voxel_size_m / made_->style.scale);
}

SavedMesh Model::save(const Path& path) const {
  SavedMesh saved;
  runForCaller([&] {
    const MeshFile file = libraryMeshFile(path, made_->style.texture != nullptr);
    if (!file.write(made_->mesh, made_->style).empty())
      saved.rounding_m = floatRoundingM(made_->mesh);
  });
  return saved;
}

RayImage Volume::rayCast(const Intrinsics& intrinsics, const Transform& world_from_camera,
                         int width, int height, const SurfaceOptions& options) const {
  const Viewpoint viewpoint = checkedViewpoint(intrinsics, width, height, world_from_camera);

  RayImage image{width, height, {}, {}};
  VolumeState::of(*this).read([&](Map& map) {
    const LazyScene::Picture picture = map.castRays(viewpoint, options.min_weight);
    const std::span<const RayPixel> pixels = picture.pixels;
    image.depth_m.resize(static_cast<size_t>(width) * height);
    image.normals.resize(image.depth_m.size());
    image.colors.resize(map.header().hasColor() ? image.depth_m.size() : 0);
    parallelFor(pixels.size(), kTaskItems, [&](size_t i) {
      image.depth_m[i] = pixels[i].depth_m;
      if (isColor(pixels[i].color)) image.normals[i] = arrayOf(picture.normals[i]);
      if (!image.colors.empty()) image.colors[i] = rgbOf(pixels[i].color);
    });
  });
  return image;
}

}  // namespace tsdf
