#include "surface/model_memory.h"

#include "surface/editing/watertight.h"

namespace tsdf {
namespace {

/// What the greediest edit takes on top of the mesh's own memory.
size_t bytesToEdit(size_t mesh_bytes, const ModelOptions& options) {
  if (decimates(options)) return (boundsError(options) ? 6 : 5) * mesh_bytes;
  const bool indexes_mesh = options.smooth > 0 || options.smooth_borders ||
                            options.fill_holes_m > 0 || options.texture || options.drop_ghosts ||
                            options.isolate || options.up;
  return indexes_mesh ? 2 * mesh_bytes : mesh_bytes / 4;
}

}  // namespace

FinishingBytes::FinishingBytes(size_t mesh_bytes, double voxel_size_m, const ModelOptions& options,
                               const ModelUse& use)
    : editing(std::max(bytesToEdit(mesh_bytes, options), use.copies * mesh_bytes)) {
  if (!options.texture) return;
  // Marching cubes give a vertex and two triangles for at most a voxel's face of surface.
  const size_t faces = mesh_bytes / meshBytes(1, 2);
  texturing = mostBytesToTexture(
      static_cast<double>(faces) * voxel_size_m * voxel_size_m,
      std::min<size_t>(2 * faces, options.triangles.value_or(UINT32_MAX)), options.texel_m);
}

std::pair<size_t, size_t> bytesFromClosingOn(const Bounds& bounds, size_t mesh_bytes,
                                             double voxel_size_m, const ModelOptions& options,
                                             const ModelUse& use) {
  const auto [work, closed_mesh] = bytesToClose(bounds, mesh_bytes, voxel_size_m);
  const FinishingBytes rest(closed_mesh, voxel_size_m, options, use);
  return {work, closed_mesh + std::max(rest.editing, rest.texturing)};
}

}  // namespace tsdf
