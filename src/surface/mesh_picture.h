#pragma once

#include "surface/styled_mesh.h"

namespace tsdf {

/// What each pixel of the view sees of a mesh, as a ray caster gives it for a volume: a surface is
/// seen only from its front, and nothing for `cutaway_m` behind the back of another. An object
/// shows both of its sides.
Array<RayPixel> drawMesh(const StyledMesh& model, const Viewpoint& view, Shading shading,
                         double cutaway_m);

/// The points whose bulk an overview of the mesh is to hold.
std::vector<Double3> pointsToShow(const Mesh& mesh, const MeshStyle& style);

}  // namespace tsdf
