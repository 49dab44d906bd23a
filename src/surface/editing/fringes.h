#pragma once

// Through windows and doorways, a sensor gives a few far or doubtful readings. They leave a fringe
// of torn sheets, which hangs on the scene and takes most of a decimated mesh's triangles.

#include "rules/backend/block_stream.h"
#include "rules/backend/mesh.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// Drops the surfaces that have little weight and are torn or loose, and keeps those that firm ones
/// enclose. `mesh` is some of the mesh of `blocks`, with no vertex moved and in their order.
void dropFringes(Mesh& mesh, BlockStream& blocks, const VolumeHeader& header);

}  // namespace tsdf
