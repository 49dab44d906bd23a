#pragma once

#include "base/text.h"
#include "surface/styled_mesh.h"

namespace tsdf {

/// A mesh and an index of it take roughly this much memory for each byte of a binary file.
constexpr size_t kBytesPerFileByte = 8;

enum class MeshContent : uint8_t { kShape, kWithTexture };

/// Whether the extension is one that readModel() takes.
bool isMeshOrCloudPath(const Path& path);

/// The vertices and triangles of a .ply, .obj, .stl, .glb or .vtp file, or the finite points of a
/// cloud with no triangles. Polygons become fans. Throws InputError, also if there is no point.
StyledMesh readModel(const Path& path, MeshContent content);

inline Mesh readMeshOrCloud(const Path& path) { return readModel(path, MeshContent::kShape).mesh; }

}  // namespace tsdf
