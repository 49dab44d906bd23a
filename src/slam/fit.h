#pragma once

#include <functional>

#include "slam/sketch.h"

namespace tsdf {

/// A pose, and how well a sketch lies on a map there.
struct Fit {
  Pose world_from_sensor;
  /// The share of the probes that fall where the map has been observed.
  double overlap = 0;
  /// The share of those that lie within a voxel of its surface.
  double agreement = 0;
  /// From 0 to 1: the mean closeness of all the probes to the surface.
  double score = 0;
  LinearSystem<6> system{};
  /// False if the pose was still moving when the steps ran out.
  bool is_settled = true;
  /// The point that `system` turns about, and the length that it counts turns at.
  Double3 pivot_in_world_m{};
  double radius_m = 1;

  /// How firmly the surface holds the pose in its weakest direction. It is 0 for a plane, a pipe or
  /// a ball, and about 0.2 for the corner of a room.
  [[nodiscard]] double firmness() const;
};

/// Less firmness than this comes from patterns that move with the sensor, such as a LiDAR's rings
/// or a camera's ripple. They would hold it still.
constexpr double kLeastFirmness = 0.004;

/// How hard to try.
struct Effort {
  size_t probes;
  int most_steps;
  Trust trust;
  bool uses_color = false;
};

/// Aligns each sketch from its pose, all at once.
std::vector<Fit> alignEach(std::span<const PosedSketch> guesses, const Effort& effort, Map& map);
/// Aligns one sketch from each guess. The best result comes first.
std::vector<Fit> alignFrom(const Sketch& sketch, std::span<const Pose> guesses,
                           const Effort& effort, Map& map);

struct FirmFit : Fit {
  /// False if the pose can slide in some direction.
  bool is_held = false;
  bool uses_color = false;
};

/// As alignFrom(), but gives only the best. If the surface leaves a direction free, it tries again
/// with colour, in the map that `colored_map` gives. Photos are seldom as well calibrated as depth,
/// so they count only there.
FirmFit alignFirmly(const Sketch& sketch, std::span<const Pose> guesses, Effort effort, Map& map,
                    const std::function<Map&()>& colored_map);

/// The settings of a map to align to.
VolumeSettings alignmentSettings(double voxel_size_m, double typical_depth_m);

}  // namespace tsdf
