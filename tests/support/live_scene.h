#pragma once

// A floor with a ball and a wall, whose true distances are known, and a camera that grazes it.

#include "support/scenes.h"
#include "volume/map/map.h"

namespace tsdf {

constexpr VolumeSettings kLiveSettings{.voxel_size_m = 0.05, .free_space = true};
constexpr Double3 kLiveBallM{1.5, 0.2, 0.5};

/// The floor is at a height that no voxel's face has.
Scene liveScene();
double trueDistanceM(Double3 point_m);

/// One of the views from a circle around the ball, 40 cm above the floor.
Shot liveShot(const Scene& scene, int view);
void fuseShot(Map& map, const Shot& shot, Pass pass = Pass::kAdd);

/// What a LiDAR in the camera's place would give.
std::vector<Float3> pointsOf(const Shot& shot);
ScanFrame scanOf(const std::vector<Float3>& points_m, const Pose& world_from_sensor);

std::vector<Clearance> clearanceOf(Map& map, const std::vector<Double3>& points_m,
                                   const ClearanceOptions& options = {}, bool refines = true);

/// Frames, removals, spills and every kind of forgetting, one for each step.
constexpr int kLiveSteps = 14;
void changeLiveMap(Map& map, int step);

}  // namespace tsdf
