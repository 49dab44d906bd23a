#pragma once

#include "backend/mesh.h"
#include "base/text.h"

namespace tsdf {

/// The positions and triangles of a .ply, .obj, .stl or .vtp file, or the finite points of a cloud
/// with no triangles. Polygons become fans. Throws InputError, also if there is no point.
Mesh readMeshOrCloud(const Path& path);

}  // namespace tsdf
