#pragma once

#include "volume/raycast/ray_scene.h"
#include "volume/raycast/viewpoint.h"

namespace tsdf {

/// kAuto takes the GPU where there is one. kCuda without one throws ResourceError. The scene must
/// outlive the result.
std::unique_ptr<RayCaster> makeRayCaster(BackendKind kind, const RayScene& scene);

/// Throws InputError if the viewpoint is out of the rays' reach.
RayCamera makeRayCamera(const RayScene& scene, const Viewpoint& viewpoint, Shading shading);

}  // namespace tsdf
