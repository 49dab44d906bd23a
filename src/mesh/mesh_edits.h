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

void dropSmallComponents(Mesh& mesh, uint32_t least_triangles);

/// Collapses edges, by meshoptimizer's quadrics, until `kept_share` of the triangles are left or
/// no more can go. Vertices stay where they are. Returns its estimate of the error in metres.
double decimateMesh(Mesh& mesh, double kept_share);

}  // namespace tsdf
