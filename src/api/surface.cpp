#include "api/adopt.h"
#include "api/volume_state.h"
#include "base/file.h"
#include "base/parallel.h"
#include "formats/geometry/mesh_writer.h"
#include "frames/array_checks.h"
#include "mesh/mesher.h"
#include "raycast/ray_casting.h"

namespace tsdf {
namespace {

constexpr size_t kTaskItems = 1 << 14;

template <typename T>
std::array<T, 3> arrayOf(Vec3<T> vector) {
  return {vector.x, vector.y, vector.z};
}

std::array<uint8_t, 3> rgbOf(Rgba color) {
  return arrayOf(Vec3<uint32_t>{color, color >> 8, color >> 16}.as<uint8_t>());
}

std::pair<Mesh, MeshStyle> meshOf(const Volume& volume, const SurfaceOptions& options) {
  std::pair<Mesh, MeshStyle> result;
  VolumeState::of(volume).read([&](const SparseVolume& content) {
    const VolumeHeader& header = content.header();
    result = {content.mesh(options.min_weight)(),
              {header.hasColor(), header.settings.voxel_size_m}};
  });
  return result;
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

void refresh(std::unique_ptr<RayCache>& cache, const SparseVolume& volume, const MeshRule& rule) {
  if (cache && cache->min_weight == rule.min_weight) return;
  cache.reset();
  auto fresh = std::make_unique<RayCache>();
  fresh->min_weight = rule.min_weight;
  fresh->scene = makeRayScene(*volume.blocks(), rule);
  if (!fresh->scene.keys.empty()) {
    fresh->caster = makeRayCaster(volume.backend().kind(), fresh->scene);
  }
  cache = std::move(fresh);
}

double floatRoundingM(const Mesh& mesh) {
  double most_m = 0;
  for (const Vertex& vertex : mesh.vertices) {
    for (const double exact_m : arrayOf(vertex.position_m))
      most_m = std::max(most_m, std::fabs(exact_m - static_cast<float>(exact_m)));
  }
  return most_m;
}

TriangleMesh publicMesh(const Mesh& found, const MeshStyle& style) {
  const Array<Vertex>& vertices = found.vertices;
  TriangleMesh mesh;
  mesh.vertices_m.resize(vertices.size());
  mesh.normals.resize(vertices.size());
  mesh.colors.resize(style.colored ? vertices.size() : 0);
  parallelFor(vertices.size(), kTaskItems, [&](size_t i) {
    mesh.vertices_m[i] = arrayOf(vertices[i].position_m);
    mesh.normals[i] = arrayOf(vertices[i].normal);
    if (!mesh.colors.empty()) mesh.colors[i] = rgbOf(vertices[i].color);
  });
  mesh.triangles.reserve(found.triangles.size());
  for (const Triangle& triangle : found.triangles) {
    mesh.triangles.push_back(std::to_array(triangle.vertices));
  }
  return mesh;
}

}  // namespace

TriangleMesh Volume::mesh(const SurfaceOptions& options) const {
  TriangleMesh mesh;
  runForCaller([&] {
    const auto [found, style] = meshOf(*this, options);
    mesh = publicMesh(found, style);
  });
  return mesh;
}

SavedMesh saveMeshWithModules(const Volume& volume, const Path& path,
                              const SurfaceOptions& options) {
  SavedMesh saved;
  runForCaller([&] {
    requireMeshPath(path);
    const auto [mesh, style] = meshOf(volume, options);
    if (mesh.triangles.empty()) {
      throw InputError(
          concat(path, ": not written, since the volume has no surface. ",
                 options.min_weight > 0 ? "Lower min_weight, or integrate" : "Integrate",
                 " frames that have readings within their range."));
    }
    // Its one warning is about rounding.
    if (!writeMesh(path, mesh, style).empty()) saved.rounding_m = floatRoundingM(mesh);
  });
  return saved;
}

SavedMesh Volume::saveMesh(const Path& path, const SurfaceOptions& options) const {
  const std::vector<std::string> formats = {".ply", ".obj", ".stl", ".glb"};
  if (std::ranges::find(formats, extensionOf(path)) == formats.end()) {
    throw InputError(concat(path, ": the library writes no mesh with this extension. Use one of: ",
                            join(formats, ", "), "."));
  }
  return saveMeshWithModules(*this, path, options);
}

RayImage Volume::rayCast(const Intrinsics& intrinsics, const Transform& world_from_camera,
                         int width, int height, const SurfaceOptions& options) const {
  const Viewpoint viewpoint = checkedViewpoint(intrinsics, width, height, world_from_camera);
  VolumeState& state = VolumeState::of(*this);
  RayImage image{width, height, {}, {}};
  state.read([&](const SparseVolume& volume) {
    refresh(state.rays(), volume, meshRule(volume.header().settings, options.min_weight));
    image.depth_m.resize(static_cast<size_t>(width) * height);
    image.colors.resize(volume.header().hasColor() ? image.depth_m.size() : 0);
    const RayCache& rays = *state.rays();
    if (!rays.caster) return;
    const std::span<const RayPixel> pixels =
        rays.caster->cast(makeRayCamera(rays.scene, viewpoint, Shading::kColor));
    parallelFor(pixels.size(), kTaskItems, [&](size_t i) {
      image.depth_m[i] = pixels[i].depth_m;
      if (!image.colors.empty()) image.colors[i] = rgbOf(pixels[i].color);
    });
  });
  return image;
}

}  // namespace tsdf
