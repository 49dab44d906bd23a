#pragma once

// Stands a mesh upright, and moves and scales it.

#include "surface/editing/backdrop.h"
#include "volume/raycast/upright.h"

namespace tsdf {

/// For a mesh whose sensors are not known. An open scan faces where they were, and its floors face
/// up. A closed one keeps `usual_up`.
ViewDirections guessViewDirections(const Mesh& mesh, Double3 usual_up);

/// The flat sides that an object could stand on, each with the normal that is then up. One may be
/// an opening, as an underside that no sensor saw leaves it. A room or a street has none.
std::vector<Facet> findBases(const Mesh& mesh);

/// The normal of the backdrop that the object stood on, if one can have been its floor or table.
std::optional<Double3> normalOfSupport(const Mesh& object, std::span<const Backdrop> backdrops,
                                       const SensorHabits& sensors);

/// Applies a rigid motion, and then scales about the origin.
void moveMesh(Mesh& mesh, const Pose& motion, double scale);

}  // namespace tsdf
