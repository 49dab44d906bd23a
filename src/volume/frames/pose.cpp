#include "volume/frames/pose.h"

#include <algorithm>
#include <array>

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

Quaternion quaternionOf(const Mat3<double>& rotation) {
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

Quaternion repeatableQuaternionOf(const Mat3<double>& rotation) {
  const auto [w, xyz] = quaternionOf(rotation);
  // One component is always 0.5 or more. The ratios to it survive normalising, so they are rounded.
  const std::array parts{w, xyz.x, xyz.y, xyz.z};
  const double unit =
      *std::ranges::find_if(parts, [](double part) { return !(std::fabs(part) < 0.437); });
  const auto rounded = [&](double part) { return std::round(part / unit * 0x1p36) + 0.0; };
  const Quaternion ratios{rounded(w), {rounded(xyz.x), rounded(xyz.y), rounded(xyz.z)}};
  return {ratios.w / ratios.norm(), ratios.xyz / ratios.norm()};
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
  Quaternion from = quaternionOf(a.rotation);
  Quaternion to = quaternionOf(b.rotation);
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

Pose scaledMotion(const Pose& motion, double times) {
  const auto [w, xyz] = quaternionOf(motion.rotation);
  return {Quaternion{w, xyz * times}.rotation(), motion.translation_m * times};
}

Pose rigid(const Pose& pose) {
  return {quaternionOf(pose.rotation).rotation(), pose.translation_m};
}

Pose lookAt(Double3 eye_m, Double3 target_m, Double3 up) {
  const Double3 forward = normalized(target_m - eye_m);
  Double3 right = cross(forward, up);
  if (length(right) < 1e-6) right = cross(forward, Double3{up.z, up.x, -up.y});
  right = normalized(right);
  return {Mat3<double>{right, cross(forward, right), forward}.transposed(), eye_m};
}

}  // namespace tsdf
