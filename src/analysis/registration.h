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

/// Moves a sensor's pose a little, by the same ICP, so that its points lie on the surface. They may
/// start several times `noise_m` from it.
Pose fitToSurface(std::span<const Double3> points_m, Pose world_from_sensor,
                  const SurfaceIndex& surface, double noise_m);

/// The median distance of a surface from its longest principal axis. A corridor or a street has the
/// same however long it is.
double crossRadiusM(const Mesh& mesh);

inline double scaleOf(const Pose& motion) { return length(motion.rotation.x); }

/// Moves the vertices and turns their normals.
void moveMesh(const Pose& motion, Mesh& mesh);

}  // namespace tsdf
