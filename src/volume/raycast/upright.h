#pragma once

// Which way is up in a scene, by its floors.

#include "volume/raycast/viewpoint.h"

namespace tsdf {

/// The normal of the mesh's floors and table tops: the direction within 60 degrees of `held_up`
/// that most of its area faces. With no such flat part it is `held_up`, which must have unit
/// length. A sensor that hung upside down in a world whose z is up is allowed for.
Double3 findUp(const Mesh& mesh, Double3 held_up);

/// `held`, with up found in the same way in a volume's surface. With no flat part, up is the
/// world's nearest axis if one is near.
ViewDirections uprightDirections(const RayScene& scene, const ViewDirections& held);

}  // namespace tsdf
