#pragma once

#include "analysis/surface_index.h"
#include "volume/frames/pose.h"

namespace tsdf {

/// The motion that best lays a mesh onto its reference. If `may_scale`, its rotation holds a scale
/// too. Both need some area, or to be clouds.
///
/// It runs robust point-to-plane ICP (Chen and Medioni 1992) from where the mesh is, and from each
/// way of laying its principal axes along the reference's. The second finds any pose, provided that
/// the two cover much the same surface.
Pose registerMesh(const Mesh& mesh, const Mesh& reference, const SurfaceIndex& reference_index,
                  bool may_scale);

inline double scaleOf(const Pose& motion) { return length(motion.rotation.x); }

/// Moves the vertices and turns their normals.
void moveMesh(const Pose& motion, Mesh& mesh);

}  // namespace tsdf
