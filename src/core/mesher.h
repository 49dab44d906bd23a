#pragma once

#include <functional>

#include "backend/block_stream.h"
#include "backend/mesh.h"
#include "tsdf/settings.h"

namespace tsdf {

/// `min_weight` is in full observations; with 0, any weight counts.
MeshRule meshRule(const VolumeSettings& settings, double min_weight);

/// Meshes a stream on the CPU, holding about `window_blocks` of it at a time, or four layers of
/// blocks across x if that is more. `take` gets the mesh in order, part by part. A part's triangles
/// number the vertices of the whole mesh, and may name some from the next part.
void meshInParts(BlockStream& blocks, const MeshRule& rule, size_t window_blocks,
                 const std::function<void(Mesh)>& take);

/// The parts put together. The bytes do not depend on the window.
Mesh extractMesh(BlockStream& blocks, const MeshRule& rule, size_t window_blocks = 1 << 16);

}  // namespace tsdf
