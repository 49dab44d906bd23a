#pragma once

#include "rules/backend/mesh.h"
#include "volume/blocks/summary.h"

namespace tsdf {

/// What tests ask of a mesh, worked out the slow and obvious way.
struct MeshFacts {
  explicit MeshFacts(const Mesh& mesh);

  size_t components = 0;
  /// Edges in only one triangle.
  size_t border_edges = 0;
  /// Edges that two triangles run along the same way, or that more than two share.
  size_t bad_edges = 0;
  size_t unused_vertices = 0;
  /// Triangles with no area, once their corners are floats.
  size_t degenerate = 0;
  /// Triangles that face away from the mean of their vertices' normals.
  size_t against_normals = 0;
  int64_t euler_characteristic = 0;
  double area_m2 = 0;
  double volume_m3 = 0;
  /// The triangles' normals, weighted by area.
  Double3 mean_facing{};
  Bounds bounds;
};

bool sameBytes(const Mesh& a, const Mesh& b);

}  // namespace tsdf
