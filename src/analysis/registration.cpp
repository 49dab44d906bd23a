#include "analysis/registration.h"

#include <algorithm>
#include <cmath>

#include "analysis/surface_samples.h"
#include "base/parallel.h"
#include "base/percentile.h"
#include "rules/poses/linear_system.h"
#include "volume/frames/eigen_decomposition.h"

namespace tsdf {
namespace {

constexpr size_t kTrialPoints = 400;
constexpr size_t kFinalPoints = 20000;
constexpr int kTrialSteps = 25;
constexpr int kFinalSteps = 60;

/// Where a cloud lies, how large it is, and how it is turned.
struct Extent {
  Double3 centre_m{};
  double radius_m = 0;
  /// Its principal axes, as the rows of a rotation.
  Mat3<double> axes{};
};

Extent extentOf(const Mesh& cloud) {
  const auto count = static_cast<double>(cloud.vertices.size());
  Extent extent;
  for (const Vertex& point : cloud.vertices)
    extent.centre_m = extent.centre_m + point.position_m / count;
  double scatter_m2[3][3]{};
  for (const Vertex& point : cloud.vertices) {
    const Double3 offset_m = point.position_m - extent.centre_m;
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j <= i; ++j) scatter_m2[i][j] += offset_m[i] * offset_m[j];
    }
  }
  const auto [sums_m2, axes] = decomposeSymmetric(scatter_m2);
  extent.radius_m = std::max(std::sqrt((sums_m2[0] + sums_m2[1] + sums_m2[2]) / count), 1e-9);
  const Double3 first{axes[2][0], axes[2][1], axes[2][2]};
  const Double3 second{axes[1][0], axes[1][1], axes[1][2]};
  extent.axes = {first, second, cross(first, second)};
  return extent;
}

/// The first is the identity, and the second only shifts and scales.
std::vector<Pose> startsOf(const Extent& from, const Extent& to, bool may_scale) {
  const double scale = may_scale ? to.radius_m / from.radius_m : 1;
  std::vector<Pose> starts(1);
  const auto add = [&](const Mat3<double>& turn) {
    starts.push_back({turn * scale, to.centre_m - turn * scale * from.centre_m});
  };
  add(Pose().rotation);
  for (int i = 0; i < 36; ++i) {
    const Double3 x = unitVector<double>(i % 3) * (i % 6 < 3 ? 1.0 : -1.0);
    const Double3 y = unitVector<double>(i / 6 % 3) * (i / 6 < 3 ? 1.0 : -1.0);
    if (dot(x, y) == 0) add(to.axes.transposed() * Mat3<double>{x, y, cross(x, y)} * from.axes);
  }
  return starts;
}

/// One Gauss-Newton step of point-to-plane ICP. It is in turn, shift and scale about a centre, and
/// in units of a radius.
class IcpStep {
 public:
  IcpStep(Double3 centre_m, double radius_m, bool may_scale)
      : centre_m_(centre_m), radius_m_(radius_m), may_scale_(may_scale) {}

  /// Draws the point to the plane through `target_m`. The misfit is their distance in widths of the
  /// robust kernel, which is Geman and McClure's.
  void add(Double3 point_m, Double3 target_m, Double3 normal, double misfit) {
    const Double3 at = (point_m - centre_m_) / radius_m_;
    const Double3 turn = cross(at, normal);
    system_.add(
        {turn.x, turn.y, turn.z, normal.x, normal.y, normal.z, may_scale_ ? dot(at, normal) : 0},
        dot((target_m - point_m) / radius_m_, normal),
        1 / ((1 + misfit * misfit) * (1 + misfit * misfit)));
  }

  /// Returns nothing once the points have settled. Those that could slide, as along a wall, stay.
  [[nodiscard]] std::optional<Pose> solve(size_t points) {
    system_.addToDiagonal(1e-4 * static_cast<double>(points));
    if (!system_.solve() ||
        std::ranges::all_of(system_.right, [](double part) { return std::fabs(part) < 1e-7; }))
      return std::nullopt;
    const double* x = system_.right;
    const Mat3<double> turn =
        smallRotation({x[0], x[1], x[2]}) * (1 + std::clamp(x[6], -0.05, 0.05));
    return Pose{turn, centre_m_ + Double3{x[3], x[4], x[5]} * radius_m_ - turn * centre_m_};
  }

 private:
  Double3 centre_m_;
  double radius_m_;
  bool may_scale_;
  LinearSystem<7> system_{};
};

std::optional<Pose> stepToward(const Mesh& moved, const SurfaceIndex& reference,
                               const Extent& extent, bool may_scale) {
  std::vector<SurfaceIndex::Nearest> nearest(moved.vertices.size());
  parallelFor(nearest.size(), 512,
              [&](size_t i) { nearest[i] = reference.nearest(moved.vertices[i].position_m); });
  std::vector<double> distances_m(nearest.size());
  std::ranges::transform(nearest, distances_m.begin(), &SurfaceIndex::Nearest::distance_m);
  const double outlier_m = 3 * percentileOf(distances_m, 0.5) + 1e-6 * extent.radius_m;

  IcpStep step(extent.centre_m, extent.radius_m, may_scale);
  for (size_t i = 0; i < nearest.size(); ++i) {
    const Vertex& point = moved.vertices[i];
    const auto add = [&](Double3 normal) {
      step.add(point.position_m, nearest[i].corner_m, normal, nearest[i].distance_m / outlier_m);
    };
    const Double3 normal =
        nearest[i].normal != Double3{} ? nearest[i].normal : point.normal.as<double>();
    // Between two bare clouds there is no plane, so each axis counts.
    for (int axis = 0; axis < 3 && normal == Double3{}; ++axis) add(unitVector<double>(axis));
    add(normal);
  }
  return step.solve(nearest.size());
}

Pose descend(Pose motion, Mesh points, const SurfaceIndex& reference, const Extent& extent,
             bool may_scale, int steps) {
  moveMesh(motion, points);
  for (int i = 0; i < steps; ++i) {
    const std::optional<Pose> step = stepToward(points, reference, extent, may_scale);
    if (!step) break;
    moveMesh(*step, points);
    motion = *step * motion;
  }
  return motion;
}

/// The mean distance of the moved points, each counted up to `most_m`.
double misfitM(const Pose& motion, const Mesh& points, const SurfaceIndex& surface, double most_m) {
  double sum_m = 0;
  for (const Vertex& point : points.vertices)
    sum_m += surface.distanceM(motion * point.position_m, most_m);
  return sum_m / static_cast<double>(points.vertices.size());
}

}  // namespace

Pose registerMesh(const Mesh& mesh, const Mesh& reference, const SurfaceIndex& reference_index,
                  bool may_scale) {
  const Mesh many = samplePoints(mesh, kFinalPoints, 0);
  const Mesh few = samplePoints(mesh, kTrialPoints, 0);
  const Mesh few_of_reference = samplePoints(reference, kTrialPoints, 0);
  const Extent extent = extentOf(samplePoints(reference, kFinalPoints, 0));
  const SurfaceIndex mesh_index(many);

  std::vector<Pose> trials = startsOf(extentOf(many), extent, may_scale);
  std::vector<double> misfits_m(trials.size());
  parallelFor(trials.size(), [&](size_t i) {
    trials[i] = descend(trials[i], few, reference_index, extent, may_scale, kTrialSteps);
    const double most_m = extent.radius_m / 10;
    const double scale = scaleOf(trials[i]);
    // A mesh that has shrunk to a point would fit, were it not measured both ways.
    misfits_m[i] =
        misfitM(trials[i], few, reference_index, most_m) +
        scale * misfitM(trials[i].inverse(), few_of_reference, mesh_index, most_m / scale);
  });
  // Where a scene is symmetric, the mesh is to stay as it lies.
  misfits_m[0] *= 0.9;
  misfits_m[1] *= 0.95;
  const Pose& best = trials[std::ranges::min_element(misfits_m) - misfits_m.begin()];
  return descend(best, many, reference_index, extent, may_scale, kFinalSteps);
}

Pose fitToSurface(std::span<const Double3> points_m, Pose world_from_sensor,
                  const SurfaceIndex& surface, double noise_m) {
  // The robust kernel's width narrows to the noise, and a point beyond 4 widths has no weight left.
  for (const int widening : {4, 4, 4, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1}) {
    const double width_m = widening * noise_m;
    IcpStep step(world_from_sensor.translation_m, 1, false);
    for (const Double3& point_m : points_m) {
      const Double3 at_m = world_from_sensor * point_m;
      if (const auto nearest = surface.nearestWithin(at_m, 4 * width_m))
        step.add(at_m, nearest->corner_m, nearest->normal, nearest->distance_m / width_m);
    }
    world_from_sensor = step.solve(points_m.size()).value_or(Pose()) * world_from_sensor;
  }
  return world_from_sensor;
}

double crossRadiusM(const Mesh& mesh) {
  const Mesh samples = samplePoints(mesh, kFinalPoints, 0);
  const Extent extent = extentOf(samples);
  std::vector<double> distances_m;
  for (const Vertex& point : samples.vertices)
    distances_m.push_back(length(cross(point.position_m - extent.centre_m, extent.axes.x)));
  return medianOf(std::move(distances_m));
}

void moveMesh(const Pose& motion, Mesh& mesh) {
  for (Vertex& vertex : mesh.vertices) {
    vertex.position_m = motion * vertex.position_m;
    vertex.normal = normalized(motion.rotation * vertex.normal.as<double>()).as<float>();
  }
}

}  // namespace tsdf
