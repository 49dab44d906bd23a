#pragma once

// The scores of Knapitsch, Park, Zhou and Koltun 2017 (Tanks and Temples).

#include <functional>

#include "analysis/surface_index.h"
#include "base/observer.h"
#include "tsdf/analysis.h"

namespace tsdf {

constexpr std::array<std::string_view, 3> namesOf(Registration /*tag*/) {
  return {"none", "rigid", "similar"};
}
constexpr std::array<std::string_view, 3> namesOf(DistanceRule /*tag*/) {
  return {"surface", "replica", "scannet"};
}

/// Leaves out of a score what no sensor saw.
struct Culling {
  /// Returns the points of a cloud that were seen, or lie up to `margin_m` behind what was. Null
  /// for no culling.
  std::function<Mesh(const Mesh& cloud, double margin_m)> keep_seen{};
  /// The reference is always culled.
  bool of_mesh_too = false;
  /// Whether the sensor's poses are in the mesh's frame, and not in the reference's.
  bool moves_with_mesh = false;
};

struct CulledEvaluation : Evaluation {
  /// The shares of each side's samples that were kept.
  double mesh_seen = 1;
  double reference_seen = 1;
};

/// The nearest of 1, 2, 5, 10, 20... and their tenths. A default threshold is rounded so, since
/// scores can be compared only at the same one.
double nearestRoundLength(double length_m);

/// What evaluateMesh() takes for its samples, besides the two sides and an index of each.
size_t bytesForSamples(const EvaluationOptions& options, const Culling& culling);

/// Moves the mesh as the options say, and scores it. Either side may be a cloud. Throws InputError
/// for a bad option, or if a side has no area or was not seen. Warns if the two lie apart.
CulledEvaluation evaluateMesh(Mesh& mesh, const Mesh& reference, const EvaluationOptions& options,
                              const Culling& culling = {}, const Observer& observer = {});

/// Gives each vertex errorColor() of its distance as a share of `scale_m`.
void colorByDistance(Mesh& mesh, const SurfaceIndex& surface, double scale_m);

}  // namespace tsdf
