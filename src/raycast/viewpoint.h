#pragma once

#include "backend/ray_caster.h"
#include "frames/ledger.h"

namespace tsdf {

struct Viewpoint {
  int width = 0;
  int height = 0;
  Intrinsics intrinsics;
  Pose world_from_camera;
};

/// A camera at the origin that sees 50 degrees across its longer side.
Viewpoint usualCamera(int width, int height);

/// The ledger with scans marked as depth images if all of the scene lies ahead of them along z:
/// such clouds come from cameras, and have their axes.
Ledger withCameraClouds(const Ledger& ledger, const RayScene& scene);

/// Which way was up for the sensors, on average. It is z if they were held every way.
Double3 heldUp(const Ledger& ledger);
/// Which way was up for the sensors, or the world's axis nearest to that if it is close.
Double3 upOf(const Ledger& ledger);

/// A pose from which `camera` sees nearly all of the scene, from above and from the side that the
/// sensors saw it from. The scene must not be empty.
Pose overviewPose(const RayScene& scene, const Ledger& ledger, const Viewpoint& camera, Double3 up);

}  // namespace tsdf
