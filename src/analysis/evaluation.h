#pragma once

// The scores of Knapitsch, Park, Zhou and Koltun 2017 (Tanks and Temples), with distances to
// triangles wherever there are any.

#include "analysis/surface_index.h"

namespace tsdf {

/// `count` points spread evenly by area. With no triangles, the vertices, or that many of them.
/// There are none if the triangles have no area.
std::vector<Double3> samplePoints(const Mesh& mesh, size_t count, uint64_t seed);

struct Distances {
  size_t samples = 0;
  double mean_m = 0;
  double median_m = 0;
  double p95_m = 0;
  /// The share of the samples that are at the threshold or nearer.
  double share_within = 0;
};

/// Needs at least one point.
Distances measureDistances(std::span<const Double3> points_m, const SurfaceIndex& surface,
                           double threshold_m);

struct Evaluation {
  Distances accuracy;      ///< From the mesh to the reference. Its share is the precision.
  Distances completeness;  ///< From the reference to the mesh. Its share is the recall.

  [[nodiscard]] double chamferM() const { return (accuracy.mean_m + completeness.mean_m) / 2; }
  [[nodiscard]] double fScore() const {
    const double sum = accuracy.share_within + completeness.share_within;
    return sum > 0 ? 2 * accuracy.share_within * completeness.share_within / sum : 0;
  }
};

/// Gives each vertex errorColor() of its distance as a share of `scale_m`.
void colorByDistance(Mesh& mesh, const SurfaceIndex& surface, double scale_m);

}  // namespace tsdf
