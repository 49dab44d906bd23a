#pragma once

#include "backend/mesh.h"

namespace tsdf {

struct MeshStyle {
  bool colored = false;
  /// Coordinates are written as doubles where floats would be coarser than 1/256 of this.
  double voxel_size_m = 0;
};

/// Throws InputError unless the extension is that of a mesh format and the path can be written.
void requireMeshPath(const Path& path);

/// The format is that of the extension. Returns a warning, or nothing.
[[nodiscard]] std::string writeMesh(const Path& path, const Mesh& mesh, const MeshStyle& style);

/// The vertices alone, as PLY or PCD by the extension. Returns a warning, or nothing.
[[nodiscard]] std::string writePoints(const Path& path, const Mesh& mesh, const MeshStyle& style);

}  // namespace tsdf
