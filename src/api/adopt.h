#pragma once

// For our own bindings. It is not installed.

#include "map/sparse_volume.h"
#include "tsdf/volume.h"

namespace tsdf {

/// The public face of a volume that the pipeline fused with no budget, and so is all in its back
/// end.
Volume adoptVolume(std::unique_ptr<SparseVolume> volume);

/// Volume::saveMesh() for those who bring the modules, and so can write .vtp too.
SavedMesh saveMeshWithModules(const Volume& volume, const std::filesystem::path& path,
                              const SurfaceOptions& options);

}  // namespace tsdf
