#include "frames/pose.h"

#include <algorithm>

#include "base/text.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

double dot(const Quaternion& a, const Quaternion& b) { return a.w * b.w + dot(a.xyz, b.xyz); }

/// A mix of two unit quaternions, at unit length.
Quaternion mix(const Quaternion& a, const Quaternion& b, double toward_b) {
  const Quaternion sum{a.w * (1 - toward_b) + b.w * toward_b,
                       a.xyz * (1 - toward_b) + b.xyz * toward_b};
  return {sum.w / sum.norm(), sum.xyz / sum.norm()};
}

}  // namespace

Pose Pose::fromRows(std::span<const double> numbers) {
  const auto row = [&](size_t at) {
    return Double3{numbers[at], numbers[at + 1], numbers[at + 2]};
  };
  return {{row(0), row(4), row(8)}, {numbers[3], numbers[7], numbers[11]}};
}

Pose Pose::inverse() const {
  const Mat3<double> back = adjugate(rotation) * (1.0 / determinant(rotation));
  return {back, -(back * translation_m)};
}

bool Pose::isFinite() const {
  return std::isfinite(sumOfMagnitudes(rotation.x) + sumOfMagnitudes(rotation.y) +
                       sumOfMagnitudes(rotation.z) + sumOfMagnitudes(translation_m));
}

Mat3<double> Quaternion::rotation() const {
  const double s = 2 / (w * w + dot(xyz, xyz));
  const auto [x, y, z] = xyz;
  return {{1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)},
          {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)},
          {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)}};
}

Quaternion Quaternion::of(const Mat3<double>& rotation) {
  // Each candidate is the quaternion times one of its components; the longest is the most exact.
  const auto& [x, y, z] = rotation;
  const Quaternion best = std::max<Quaternion>(
      {{1 + x.x + y.y + z.z, {z.y - y.z, x.z - z.x, y.x - x.y}},
       {z.y - y.z, {1 + x.x - y.y - z.z, x.y + y.x, x.z + z.x}},
       {x.z - z.x, {x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y}},
       {y.x - x.y, {x.z + z.x, y.z + z.y, 1 - x.x - y.y + z.z}}},
      [](const Quaternion& a, const Quaternion& b) { return a.norm() < b.norm(); });
  return {best.w / best.norm(), best.xyz / best.norm()};
}

void requireRigid(const Pose& pose, const std::string& where) {
  // Rotations written with two decimals pass; a scale of 1.02 does not.
  constexpr double kTolerance = 0.025;
  if (!pose.isFinite()) {
    throw InputError(where + ": the pose has numbers that are not finite. Leave this frame out.");
  }
  const Mat3<double> products = pose.rotation.transposed() * pose.rotation;
  double error = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const Double3 off = products * unitVector<double>(axis) - unitVector<double>(axis);
    error = std::max({error, std::fabs(off.x), std::fabs(off.y), std::fabs(off.z)});
  }
  if (error > kTolerance) {
    throw InputError(concat(
        where, ": the pose's 3x3 part is not a rotation: its columns are ", std::sqrt(products.x.x),
        ", ", std::sqrt(products.y.y), " and ", std::sqrt(products.z.z),
        " long, and must be of length 1 and at right angles. Take any scale out of the poses."));
  }
  if (determinant(pose.rotation) < 0) {
    throw InputError(where +
                     ": the pose is mirrored (its determinant is -1). Convert the poses to "
                     "right-handed axes, by negating one column.");
  }
}

Pose interpolate(const Pose& a, const Pose& b, double fraction) {
  Quaternion from = Quaternion::of(a.rotation);
  Quaternion to = Quaternion::of(b.rotation);
  if (dot(from, to) < 0) to = {-to.w, -to.xyz};
  // Halving the arc needs no trigonometry, and on a short arc a straight mix is as good.
  double left = fraction;
  for (int halving = 0; halving < 8; ++halving) {
    const Quaternion middle = mix(from, to, 0.5);
    (left < 0.5 ? to : from) = middle;
    left = left < 0.5 ? 2 * left : 2 * left - 1;
  }
  return {mix(from, to, left).rotation(),
          a.translation_m + (b.translation_m - a.translation_m) * fraction};
}

Pose lookAt(Double3 eye_m, Double3 target_m, Double3 up) {
  const Double3 forward = normalized(target_m - eye_m);
  Double3 right = cross(forward, up);
  if (length(right) < 1e-6) right = cross(forward, Double3{up.z, up.x, -up.y});
  right = normalized(right);
  return {Mat3<double>{right, cross(forward, right), forward}.transposed(), eye_m};
}

}  // namespace tsdf
