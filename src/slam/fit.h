#pragma once

#include <functional>

#include "slam/downsampled_frame.h"

namespace tsdf {

/// A pose, and how well a downsampled frame lies on a map there.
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

  /// The least eigenvalue of the system: how well the surface holds the pose in its weakest
  /// direction. It is 0 for a plane, a pipe or a ball, and about 0.2 for the corner of a room.
  [[nodiscard]] double leastEigenvalue() const;
};

/// A smaller eigenvalue than this comes from patterns that move with the sensor, such as a LiDAR's
/// rings or a camera's ripple. They would hold it still.
constexpr double kLeastEigenvalue = 0.004;

struct IcpParameters {
  size_t probes;
  int most_steps;
  Trust trust;
  bool uses_color = false;
};

/// Aligns each downsampled frame from its pose, all at once.
std::vector<Fit> alignEach(std::span<const PosedDownsampledFrame> guesses, const IcpParameters& icp,
                           Map& map);
/// Aligns one downsampled frame from each guess. The best result comes first.
std::vector<Fit> alignFrom(const DownsampledFrame& downsampled, std::span<const Pose> guesses,
                           const IcpParameters& icp, Map& map);

struct ConstrainedFit : Fit {
  /// False if the pose can slide in some direction.
  bool is_held = false;
  bool uses_color = false;
};

/// As alignFrom(), but gives only the best. If the surface leaves a direction free, it tries again
/// with colour, in the map that `colored_map` gives. Photos are seldom as well calibrated as depth,
/// so they count only there.
ConstrainedFit alignConstrained(const DownsampledFrame& downsampled, std::span<const Pose> guesses,
                                IcpParameters icp, Map& map,
                                const std::function<Map&()>& colored_map);

/// The settings of a map to align to.
VolumeSettings alignmentSettings(double voxel_size_m);

}  // namespace tsdf
