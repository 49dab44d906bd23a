#include "pipeline/advice/view_fit.h"

#include <algorithm>

#include "base/percentile.h"
#include "base/spread.h"
#include "rules/poses/linear_system.h"

namespace tsdf {
namespace {

struct FitLimits {
  static constexpr size_t kProbes = 600;
  /// An image's normals span so many cells to each side: the second where noise defeats the first.
  static constexpr std::array kImageSpans{3, 8};
  /// A cell lies on a plane with its neighbours if no step to them leaves it by a greater sine.
  static constexpr double kMostBend = 0.25;
  /// Points are of one surface if they are within this share of the depth, and their normals have a
  /// greater cosine.
  static constexpr double kMostShareOfDepth = 0.25;
  static constexpr double kLeastNormalCosine = 0.8;
  static constexpr int kSteps = 12;
  /// Damping, as a share of the points' weight, holds the directions that the surfaces leave free.
  static constexpr double kDamping = 1e-3;
};

std::optional<Double3> normalAt(const CoarseView& view, int cell, int span) {
  std::array<Double3, 4> steps_m{};
  for (size_t i = 0; i < steps_m.size(); ++i) {
    const int other =
        view.grid.cellBeside(cell, span * kGridSteps.at(i)[0], span * kGridSteps.at(i)[1]);
    if (other < 0 || view.points_m[other] == Float3{}) return std::nullopt;
    steps_m.at(i) = (view.points_m[other] - view.points_m[cell]).as<double>();
  }
  const Double3 normal = normalized(cross(steps_m[0] - steps_m[1], steps_m[2] - steps_m[3]));
  const auto is_on_plane = [&](Double3 step_m) {
    return std::fabs(dot(step_m, normal)) < FitLimits::kMostBend * length(step_m);
  };
  return std::ranges::all_of(steps_m, is_on_plane) ? std::optional(normal) : std::nullopt;
}

}  // namespace

ViewFit::ViewFit(const CoarseView& own, const CoarseView& other) : own_(own), other_(other) {
  // An image has far more cells than probes, and a scan has many that are empty.
  const int stride = own.grid.isOfScan() ? 1 : 1 + 2 * (own.grid.cells() / 3000);
  for (int cell = 0; cell < own.grid.cells(); cell += stride) {
    if (const std::optional<Facet> facet = facetAt(own, cell)) probes_.push_back(*facet);
  }
  probes_ = spreadEvenly(probes_, FitLimits::kProbes);
}

std::optional<ViewFit::Facet> ViewFit::facetAt(const CoarseView& view, int cell) {
  if (cell < 0 || view.points_m[cell] == Float3{}) return std::nullopt;
  const Double3 point_m = view.points_m[cell].as<double>();
  for (const int span : FitLimits::kImageSpans) {
    if (const std::optional<Double3> normal = normalAt(view, cell, view.grid.isOfScan() ? 1 : span))
      return Facet{point_m, dot(*normal, point_m) > 0 ? -*normal : *normal};
  }
  return std::nullopt;
}

std::vector<ViewFit::Match> ViewFit::matchesAt(const Pose& other_from_own) const {
  std::vector<Match> matches;
  for (const Facet& probe : probes_) {
    const Double3 point_m = other_from_own * probe.point_m;
    const std::optional<Facet> seen = facetAt(other_, other_.grid.cellToward(point_m));
    if (seen && length(point_m - seen->point_m) < FitLimits::kMostShareOfDepth * length(point_m) &&
        dot(other_from_own.rotation * probe.normal, seen->normal) > FitLimits::kLeastNormalCosine)
      matches.push_back({{point_m, seen->normal}, dot(point_m - seen->point_m, seen->normal)});
  }
  return matches;
}

ViewFit::Gap ViewFit::gapAt(const Pose& other_from_own) const {
  std::vector<double> distances_m;
  for (const Match& match : matchesAt(other_from_own))
    distances_m.push_back(std::fabs(match.distance_m));
  return {percentileOf(distances_m, 0.75), distances_m.size()};
}

Pose ViewFit::aligned(Pose other_from_own) const {
  for (int step = 0; step < FitLimits::kSteps; ++step) {
    const std::vector<Match> matches = matchesAt(other_from_own);
    std::vector<double> distances_m;
    std::vector<double> ranges_m;
    for (const Match& match : matches) {
      distances_m.push_back(std::fabs(match.distance_m));
      ranges_m.push_back(length(match.facet.point_m));
    }
    // Turns are measured by how far they move a point at the usual range, so that all unknowns are
    // lengths.
    const double range_m = percentileOf(ranges_m, 0.5);
    const double width_m = percentileOf(distances_m, 0.75) + 1e-4 * range_m;
    LinearSystem<6> system{};
    for (const auto& [facet, distance_m] : matches) {
      const Double3 turn = cross(facet.point_m, facet.normal) / range_m;
      const double in_widths = distance_m / width_m;
      system.add({turn.x, turn.y, turn.z, facet.normal.x, facet.normal.y, facet.normal.z},
                 -distance_m, 1 / (1 + in_widths * in_widths));
    }
    system.addToDiagonal(FitLimits::kDamping * static_cast<double>(matches.size()));
    if (!system.solve()) break;
    const double* x = system.right;
    other_from_own = Pose{smallRotation(Double3{x[0], x[1], x[2]} / range_m), {x[3], x[4], x[5]}} *
                     other_from_own;
  }
  return other_from_own;
}

}  // namespace tsdf
