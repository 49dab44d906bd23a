#pragma once

#include "rules/backend/block_stream.h"
#include "volume/frames/ledger.h"
#include "volume/mesh/mesh_window.h"

namespace tsdf {

/// `min_weight` is in full observations; with 0, any weight counts.
MeshRule meshRule(const VolumeSettings& settings, double min_weight);

/// The surface that users get of a volume. That of the sensor rules has no lips, and its vertices
/// are marked if crumbs are to be dropped.
MeshRule surfaceRule(const VolumeHeader& header, double min_weight, Crumbs crumbs = Crumbs::kKeep);

/// None of these changes a byte of the mesh.
struct MeshLimits {
  /// The limit on the blocks that are held at a time. It may be exceeded by one chunk.
  size_t window_bytes = SIZE_MAX;
  size_t part_bytes = SIZE_MAX;
};

/// Meshes a volume on the CPU. `take` gets the mesh in order, part by part. A part's triangles
/// number the vertices of the whole mesh, and may name some from later parts.
///
/// The volume is read once if four of its layers across x fit in the window. From the first that do
/// not, it is read four times side by side, in strips.
void meshInParts(const BlockSource& blocks, const MeshRule& rule, const MeshLimits& limits,
                 const MeshTaker& take);

void appendPart(Mesh& mesh, Mesh part);

/// Meshes a volume on the CPU, and returns the whole mesh.
Mesh extractMesh(BlockStream& blocks, const MeshRule& rule);

}  // namespace tsdf
