#pragma once

#include "mesh/streamed_mesh.h"

namespace tsdf {

/// In the header of each PLY file that we write.
constexpr std::string_view kOwnPlyComment = "\ncomment made by tsdf_fuse\n";

struct MeshStyle {
  bool colored = false;
  /// Coordinates are written as doubles where floats would be coarser than 1/256 of this.
  double voxel_size_m = 0;
};

/// Throws InputError unless the extension is that of a mesh format and the path can be written.
void requireMeshPath(const Path& path);

/// The format is that of the extension. Returns a warning, or nothing.
[[nodiscard]] std::string writeMesh(const Path& path, const Mesh& mesh, const MeshStyle& style);

/// Whether the format can be written a part at a time.
bool takesParts(const Path& path);
/// The same for a mesh in parts. Unless the format takesParts(), there must be just one.
/// `meanwhile` sees each part as it is written.
[[nodiscard]] std::string writeMesh(const Path& path, const StreamedMesh& mesh,
                                    const MeshStyle& style,
                                    const std::function<void(const Mesh&)>& meanwhile);

/// The vertices alone, as PLY or PCD by the extension. Returns a warning, or nothing.
[[nodiscard]] std::string writePoints(const Path& path, const Mesh& mesh, const MeshStyle& style);

}  // namespace tsdf
