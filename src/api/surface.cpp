#include "api/volume_state.h"
#include "base/file.h"
#include "base/parallel.h"
#include "formats/geometry/mesh_writer.h"
#include "frames/array_checks.h"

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

}  // namespace

TriangleMesh Volume::mesh(const SurfaceOptions& options) const {
  TriangleMesh mesh;
  VolumeState::of(*this).read([&](Map& map) {
    const StreamedMesh parts = map.mesh(options.min_weight);
    const bool colored = map.header().hasColor();
    mesh.vertices_m.reserve(parts.vertices());
    mesh.normals.reserve(parts.vertices());
    mesh.colors.reserve(colored ? parts.vertices() : 0);
    mesh.triangles.reserve(parts.triangles());
    parts.forEachPart([&](const Mesh& part) { appendPart(part, colored, mesh); });
  });
  return mesh;
}

SavedMesh VolumeState::saveMesh(const Path& path, const SurfaceOptions& options) {
  SavedMesh saved;
  read([&](Map& map) {
    requireMeshPath(path);
    StreamedMesh mesh = map.mesh(options.min_weight);
    if (mesh.triangles() == 0) {
      throw InputError(
          concat(path, ": not written, since the volume has no surface. ",
                 options.min_weight > 0 ? "Lower min_weight, or integrate" : "Integrate",
                 " frames that have readings within their range."));
    }
    if (!takesParts(path)) {
      mesh = StreamedMesh(mesh.joined(map.memory(), bytesToWrite(path, mesh),
                                      concat(path, ": not written: this format"), "write .ply"));
    }
    const MeshStyle style{map.header().hasColor(), map.header().settings.voxel_size_m};
    // The writer's one warning is about rounding.
    if (writeMesh(path, mesh, style, [](const Mesh&) {}).empty()) return;
    mesh.forEachPart([&](const Mesh& whole) { saved.rounding_m = floatRoundingM(whole); });
  });
  return saved;
}

SavedMesh Volume::saveMesh(const Path& path, const SurfaceOptions& options) const {
  const std::vector<std::string> formats = {".ply", ".obj", ".stl", ".glb"};
  if (std::ranges::find(formats, extensionOf(path)) == formats.end()) {
    throw InputError(concat(path, ": the library writes no mesh with this extension. Use one of: ",
                            join(formats, ", "), "."));
  }
  return VolumeState::of(*this).saveMesh(path, options);
}

RayImage Volume::rayCast(const Intrinsics& intrinsics, const Transform& world_from_camera,
                         int width, int height, const SurfaceOptions& options) const {
  const Viewpoint viewpoint = checkedViewpoint(intrinsics, width, height, world_from_camera);

  RayImage image{width, height, {}, {}};
  VolumeState::of(*this).read([&](Map& map) {
    const std::span<const RayPixel> pixels = map.castRays(viewpoint, options.min_weight);
    image.depth_m.resize(static_cast<size_t>(width) * height);
    image.colors.resize(map.header().hasColor() ? image.depth_m.size() : 0);
    parallelFor(pixels.size(), kTaskItems, [&](size_t i) {
      image.depth_m[i] = pixels[i].depth_m;
      if (!image.colors.empty()) image.colors[i] = rgbOf(pixels[i].color);
    });
  });
  return image;
}

}  // namespace tsdf
