#pragma once

#include "backend/block_stream.h"
#include "backend/mesh.h"
#include "backend/ray_caster.h"

namespace tsdf {

/// Rays cover this many voxels at most, so that floats can count them.
constexpr double kRayReach = 1 << 24;

/// The surface that the mesher would find by that rule. Throws InputError if it spans more than
/// kRayReach.
RayScene makeRayScene(BlockStream& blocks, const MeshRule& rule);
/// The most memory that makeRayScene() takes for a volume of so many blocks.
size_t raySceneBytes(size_t blocks);

}  // namespace tsdf
