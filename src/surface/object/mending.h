#pragma once

// Frames disagree on a thing that is only a few pixels wide, so its mesh is frayed, and has gaps.

#include "base/memory_budget.h"
#include "rules/backend/block_stream.h"
#include "surface/editing/backdrop.h"

namespace tsdf {

struct Mending {
  /// The volume that the mended object is a mesh of.
  BlockSource blocks;
  /// The lengths of the bars that complete its legs.
  std::vector<double> added_bars_m;
};

/// Recasts the frayed parts of an object, and completes its legs. All else stays as it was
/// measured.
///
/// `object` is what isolateObject() left of the mesh of `blocks` by `rule`.
Mending mendObject(Mesh& object, std::span<const Backdrop> backdrops, BlockSource blocks,
                   const MeshRule& rule, double truncation_m, const MemoryBudget& memory);

}  // namespace tsdf
