#pragma once

#include "backend/block_stream.h"
#include "backend/mesh.h"
#include "base/memory_budget.h"

namespace tsdf {

/// The closed surface of the solid that lies behind `surface`, and within its convex hull.
///
/// `surface` is the mesh of `blocks` by `rule`, or some pieces of it, with no vertex moved. Its
/// vertices are kept as they are. Throws ResourceError unless a dense grid around it fits.
Mesh closeSurface(const Mesh& surface, BlockStream& blocks, const MeshRule& rule,
                  double truncation_m, const MemoryBudget& memory);

}  // namespace tsdf
