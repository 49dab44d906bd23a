#pragma once

// Parts of a robot or vehicle that are fixed in its sensor's view. They keep their depth while the
// scene changes, but so do a floor and a corridor's walls. Only a fixed part also stands in front
// of all that is around it.

#include "sensor/cloud.h"
#include "sensor/steady_view.h"

namespace tsdf {

/// Motions of the sensor over a like number of frames, each as `other_from_own`.
using Motions = std::vector<Pose>;

struct FixedParts {
  /// The returns of a vehicle's own body are no farther than this.
  static constexpr double kScanReachM = 3;

  /// Where the poses are known, `motions` has several lengths of step, and a part must be one that
  /// no thing of the scene could be under those motions. Otherwise it is empty.
  static std::optional<FixedParts> find(const SteadyView& view, std::span<const Motions> motions);

  /// These remove the parts' readings. An image must be undistorted, and
  /// stays whole if it is of another size. A cloud's points become zero, and must not have been
  /// de-skewed. The second returns their number.
  void removeFrom(const DepthFrame& frame, Image& depth) const;
  size_t removeFrom(Cloud& cloud) const;

  ViewGrid grid;
  /// For each cell, the range up to which returns are a part's, or 0. An image loses whole cells.
  std::vector<float> reaches_m;
  /// The parts' share of the cells that have readings, and their median depth.
  double share = 0;
  double depth_m = 0;
};

}  // namespace tsdf
