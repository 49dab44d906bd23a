#pragma once

// Frames disagree on a thing that is only a few pixels wide, so its mesh is frayed, and has gaps.

#include "base/memory_budget.h"
#include "rules/backend/block_stream.h"
#include "surface/editing/backdrop.h"

namespace tsdf {

/// Recasts the frayed parts of an object, and completes its legs. All else stays as it was
/// measured.
///
/// `object` is what isolateObject() left of the mesh of `blocks` by `rule`. Returns the volume that
/// the mended object is such a mesh of.
BlockSource mendObject(Mesh& object, std::span<const Backdrop> backdrops, BlockSource blocks,
                       const MeshRule& rule, double truncation_m, const MemoryBudget& memory);

}  // namespace tsdf
