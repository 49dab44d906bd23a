#pragma once

// Edits keep the order of what stays, and drop the vertices that no triangle uses any more.

#include "rules/backend/mesh.h"

namespace tsdf {

void dropUnusedVertices(Mesh& mesh);
/// Keeps the triangles whose vertices all have their flag set.
void keepVertices(Mesh& mesh, const std::vector<bool>& is_kept);
void dropSmallComponents(Mesh& mesh, uint32_t least_triangles);
/// Keeps the component with the most triangles, or all that share that count.
void keepLargestComponent(Mesh& mesh);

constexpr uint32_t kNoPiece = UINT32_MAX;
/// For each vertex, the lowest vertex of the component that keepVertices() would leave it in, or
/// kNoPiece if its flag is not set.
std::vector<uint32_t> pieceByVertex(const Mesh& mesh, const std::vector<bool>& is_kept);

/// Clears the flags of the pieces that have under `most_share` of the vertices and are mostly weak.
/// `pieces` is what pieceByVertex() gives for those flags.
void leaveOutWeakPieces(std::span<const uint32_t> pieces, const std::vector<bool>& is_weak,
                        double most_share, std::vector<bool>& is_kept);

/// Gives each vertex the mean normal of its triangles.
void computeNormals(Mesh& mesh);

/// Vertices of kUncoloredSurface take their colour from their neighbours, ring by ring.
void spreadColors(Mesh& mesh, double most_rings = INFINITY);

/// Each round draws every vertex toward its neighbours and then pushes it back a little more, so
/// that noise goes and the shape does not shrink (Taubin 1995). Borders stay where they are.
void smoothMesh(Mesh& mesh, int rounds);

}  // namespace tsdf
