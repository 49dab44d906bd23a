#pragma once

#include "surface/styled_mesh.h"

namespace tsdf {

/// What each pixel of the view sees of a mesh, as a ray caster gives it for a volume: a surface is
/// seen only from its front, and nothing for `cutaway_m` behind the back of another.
Array<RayPixel> drawMesh(const StyledMesh& model, const Viewpoint& view, Shading shading,
                         double cutaway_m);

}  // namespace tsdf
