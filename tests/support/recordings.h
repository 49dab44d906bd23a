#pragma once

// Simulated recordings for tracking and refining.

#include "support/scenes.h"

namespace tsdf {

constexpr Camera kHandCamera{{120, 120, 79.5, 59.5}, 160, 120};

/// A camera that walks around the demo's room, about 10 cm and 4 degrees a step.
Pose stepInRoom(double step);
/// Noisy shots of the scene, or with `exact` clean ones.
std::vector<Shot> shotsOf(const Scene& scene, const std::vector<Pose>& poses, bool exact = false);
std::vector<Shot> walkInRoom(int steps, bool exact = false);

/// The distance between the two sensors, plus their angle at 1 m.
double gapM(const Pose& a, const Pose& b);

}  // namespace tsdf
