#pragma once

#include "base/array.h"
#include "rules/marching_cubes.h"

namespace tsdf {

struct Mesh {
  Array<Vertex> vertices;
  Array<Triangle> triangles;
};

struct MeshRule {
  double voxel_size_m = 0.0;
  /// Lighter voxels count as unobserved. At least 1.
  uint32_t min_weight = 1;
};

}  // namespace tsdf
