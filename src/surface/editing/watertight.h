#pragma once

#include "base/memory_budget.h"
#include "rules/backend/block_stream.h"
#include "rules/backend/mesh.h"
#include "surface/editing/backdrop.h"
#include "volume/blocks/summary.h"

namespace tsdf {

/// The closed surface of the solid that lies behind `surface`, and within its convex hull.
///
/// `surface` is the mesh of `blocks` by `rule`, or some pieces of it, with no vertex moved. Its
/// vertices are kept as they are. Where it was cut from `backdrops`, the solid goes on to their
/// planes and ends flat. Throws ResourceError unless a dense grid around it fits.
Mesh closeSurface(const Mesh& surface, std::span<const Backdrop> backdrops, BlockStream& blocks,
                  const MeshRule& rule, double truncation_m, const MemoryBudget& memory);

/// About the most that closing a surface within `bounds` takes, and that its result does.
struct ClosingBytes {
  size_t work;
  size_t closed_mesh;
};
ClosingBytes bytesToClose(const Bounds& bounds, size_t mesh_bytes, double voxel_size_m);

}  // namespace tsdf
