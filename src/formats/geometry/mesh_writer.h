#pragma once

#include "base/file.h"
#include "mesh/streamed_mesh.h"

namespace tsdf {

/// The header of each PLY file that we write holds this line.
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
/// The memory that writing takes besides the mesh. VTK builds the file in memory.
inline size_t bytesToWrite(const Path& path, const StreamedMesh& mesh) {
  return extensionOf(path) == ".vtp" ? 4 * mesh.bytes() : 0;
}
/// Writes a mesh in parts. Unless the format takesParts(), there must be just one.
/// `meanwhile` sees each part as it is written.
[[nodiscard]] std::string writeMesh(const Path& path, const StreamedMesh& mesh,
                                    const MeshStyle& style,
                                    const std::function<void(const Mesh&)>& meanwhile);

/// Writes the vertices alone, as PLY or PCD by the extension. Returns a warning, or nothing.
[[nodiscard]] std::string writePoints(const Path& path, const Mesh& mesh, const MeshStyle& style);

}  // namespace tsdf
