#pragma once

#include "surface/editing/backdrop.h"
#include "surface/editing/edge_index.h"

namespace tsdf {

/// The vertices around a hole, in the order that its triangles would have them.
using Rim = std::vector<uint32_t>;

/// Where borders touch in a vertex, they are split there, so no rim holds a vertex twice.
std::vector<Rim> findRims(const Mesh& mesh, const EdgeIndex& edges);
/// The normal of any surface that spans the rim, times twice its area as seen from there.
Double3 facingOf(const Mesh& mesh, const Rim& rim);

/// Marching cubes end a surface in steps of whole voxels. This draws each open border into a smooth
/// line, and turns no triangle over. Corners are rounded by a voxel or two.
void smoothBorders(Mesh& mesh);

/// Draws the borders that were cut above the backdrops down onto them.
void extendBordersTo(std::span<const Backdrop> backdrops, double voxel_size_m, Mesh& mesh);

}  // namespace tsdf
