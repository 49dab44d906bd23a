#pragma once

// Stands a mesh upright, and moves and scales it.

#include "rules/backend/mesh.h"
#include "volume/raycast/upright.h"

namespace tsdf {

/// For a mesh whose sensors are not known. An open scan faces where they were, and its floors face
/// up. A closed one keeps `usual_up`.
ViewDirections guessViewDirections(const Mesh& mesh, Double3 usual_up);

/// Applies a rigid motion, and then scales about the origin.
void moveMesh(Mesh& mesh, const Pose& motion, double scale);

}  // namespace tsdf
