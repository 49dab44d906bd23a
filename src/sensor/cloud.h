#pragma once

#include <optional>
#include <vector>

#include "rules/backend/mesh.h"
#include "volume/frames/pose.h"

namespace tsdf {

/// A cloud as its file has it, bad points and all. The other lists are empty, or as long as
/// `points`.
struct Cloud {
  std::vector<Double3> points;
  std::vector<Float3> normals;
  std::vector<Rgba> colors;
  /// Each point's time, in the file's own unit.
  std::vector<double> times;
  /// A PCD file's VIEWPOINT.
  std::optional<Pose> viewpoint;
  /// The count of points that the file marks as unusable, which are not in the lists.
  uint64_t rejected_points = 0;
  /// How the file was understood, as clauses that each start with "; ".
  std::string reading{};
};

}  // namespace tsdf
