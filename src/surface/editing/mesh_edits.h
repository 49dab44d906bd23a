#pragma once

// Edits keep the order of what stays, and drop the vertices that no triangle uses any more.

#include "rules/backend/mesh.h"

namespace tsdf {

void dropUnusedVertices(Mesh& mesh);
void dropSmallComponents(Mesh& mesh, uint32_t least_triangles);
/// Keeps the component with the most triangles, or all that share that count.
void keepLargestComponent(Mesh& mesh);

/// Gives each vertex the mean normal of its triangles.
void computeNormals(Mesh& mesh);

/// Vertices of kUncoloredSurface take their colour from their neighbours, ring by ring.
void spreadColors(Mesh& mesh);

/// Each round draws every vertex toward its neighbours and then pushes it back a little more, so
/// that noise goes and the shape does not shrink (Taubin 1995). Borders stay where they are.
void smoothMesh(Mesh& mesh, int rounds);

}  // namespace tsdf
