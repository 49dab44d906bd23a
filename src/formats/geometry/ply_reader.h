#pragma once

#include "backend/mesh.h"

namespace tsdf {

/// A PLY file's vertices and faces. A cloud has no triangles. Throws InputError.
Mesh readPlyMesh(const Path& path);

}  // namespace tsdf
