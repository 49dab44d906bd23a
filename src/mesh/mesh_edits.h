#pragma once

// Edits keep the order of what stays, and drop the vertices that no triangle uses any more.

#include "backend/mesh.h"
#include "blocks/summary.h"

namespace tsdf {

Bounds boundsOf(const Mesh& mesh);

/// The greatest magnitude of any coordinate.
double farthestCoordinateM(const Mesh& mesh);
/// Farther from the origin, floats are coarser than 1/256 of a voxel.
constexpr int kFloatReachVoxels = 1 << 15;

void dropUnusedVertices(Mesh& mesh);
void dropSmallComponents(Mesh& mesh, uint32_t least_triangles);
/// Keeps the component with the most triangles, or all that share that count.
void keepLargestComponent(Mesh& mesh);

/// Gives each vertex the mean normal of its triangles.
void computeNormals(Mesh& mesh);

/// Each round draws every vertex toward its neighbours and then pushes it back a little more, so
/// that noise goes and the shape does not shrink (Taubin 1995). Borders stay where they are.
void smoothMesh(Mesh& mesh, int rounds);

}  // namespace tsdf
