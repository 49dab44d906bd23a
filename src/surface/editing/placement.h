#pragma once

// Stands a mesh upright, and moves and scales it.

#include "rules/backend/mesh.h"
#include "volume/raycast/upright.h"

namespace tsdf {

/// For a mesh whose sensors are not known. An open scan faces where they were, and its floors face
/// up. A closed one keeps `usual_up`.
ViewDirections guessViewDirections(const Mesh& mesh, Double3 usual_up);

/// The least rotation that takes one direction of unit length to another.
Mat3<double> rotationBetween(Double3 from, Double3 to);

/// Applies a rigid motion, and then scales about the origin.
void moveMesh(Mesh& mesh, const Pose& motion, double scale);

}  // namespace tsdf
