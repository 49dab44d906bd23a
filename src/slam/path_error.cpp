#include "slam/path_error.h"

#include <numbers>

#include "volume/frames/eigen_decomposition.h"

namespace tsdf {
namespace {

/// The rotation that best takes some vectors `a` to others `b`, given the sum of `a *
/// transposed(b)`. Its quaternion is the eigenvector of the greatest eigenvalue of Horn's matrix.
Mat3<double> bestRotation(const Mat3<double>& products) {
  const auto& [x, y, z] = products;
  const double horn[4][4] = {{x.x + y.y + z.z},
                             {y.z - z.y, x.x - y.y - z.z},
                             {z.x - x.z, x.y + y.x, y.y - x.x - z.z},
                             {x.y - y.x, z.x + x.z, y.z + z.y, z.z - x.x - y.y}};
  const std::array<double, 4> best = decomposeSymmetric(horn).vectors[3];
  return Quaternion{best[0], {best[1], best[2], best[3]}}.rotation();
}

Mat3<double> sumOf(const Mat3<double>& a, const Mat3<double>& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}

Double3 meanOf(std::span<const Double3> points_m) {
  Double3 sum_m{};
  for (const Double3& point_m : points_m) sum_m = sum_m + (point_m - points_m[0]);
  return points_m[0] + sum_m / static_cast<double>(points_m.size());
}

}  // namespace

Pose bestRigidMotion(std::span<const Double3> from_m, std::span<const Double3> to_m) {
  const Double3 from_mean_m = meanOf(from_m);
  const Double3 to_mean_m = meanOf(to_m);
  Mat3<double> products{};
  for (size_t i = 0; i < from_m.size(); ++i) {
    const Double3 a = from_m[i] - from_mean_m;
    const Double3 b = to_m[i] - to_mean_m;
    products = sumOf(products, {b * a.x, b * a.y, b * a.z});
  }
  const Mat3<double> rotation = bestRotation(products);
  return {rotation, to_mean_m - rotation * from_mean_m};
}

PathError errorBetween(std::span<const Pose> found, std::span<const Pose> given) {
  std::vector<Double3> found_m;
  std::vector<Double3> given_m;
  Mat3<double> products{};
  for (size_t i = 0; i < found.size(); ++i) {
    found_m.push_back(found[i].translation_m);
    given_m.push_back(given[i].translation_m);
    products = sumOf(products, found[i].rotation * given[i].rotation.transposed());
  }
  const Pose given_from_found = bestRigidMotion(found_m, given_m);
  const Mat3<double> turn = bestRotation(products);
  PathError squares;
  for (size_t i = 0; i < found.size(); ++i) {
    const Double3 off_m = given_from_found * found_m[i] - given_m[i];
    const auto [w, xyz] = quaternionOf(given[i].rotation.transposed() * turn * found[i].rotation);
    const double angle_deg = 2 * std::atan2(length(xyz), std::fabs(w)) * 180 / std::numbers::pi;
    squares.position_m += dot(off_m, off_m);
    squares.rotation_deg += angle_deg * angle_deg;
  }
  const auto count = static_cast<double>(found.size());
  return {std::sqrt(squares.position_m / count), std::sqrt(squares.rotation_deg / count)};
}

}  // namespace tsdf
