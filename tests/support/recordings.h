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

/// The demo's room, with a person who crosses the view of stepInRoom(step / 4) from step 20 to 70,
/// and fills a quarter of it.
std::vector<Shot> walkPastPerson();

/// Views from places that lie about `step_m` apart, and all face one way.
std::vector<Pose> sidewaysAlong(Double3 start_m, Double3 step_m, Double3 facing, int count);
/// A corridor along y, 2 m wide, with bare walls.
Scene bareCorridor();

std::vector<Pose> posesOf(const std::vector<Shot>& shots);
/// A simulated LiDAR's sweep, in the sensor's frame.
std::vector<Float3> scanOf(const Scene& scene, const Pose& pose, uint64_t seed, int columns);

/// The distance between the two sensors, plus their angle at 1 m.
double gapM(const Pose& a, const Pose& b);

}  // namespace tsdf
