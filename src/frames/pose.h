#pragma once

// Poses decide a volume's bits, so their arithmetic is spelled out here. Eigen's order of
// operations changes with its version and with the instruction set, and libm's last bits with the
// machine.

#include <span>
#include <string>

#include "rules/vec3.h"

namespace tsdf {

/// An affine transform. Name it after both frames: `world_from_camera`.
struct Pose {
  Mat3<double> rotation{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  Double3 translation_m{};

  /// Takes the first 12 numbers of a matrix with 4 columns, by rows.
  static Pose fromRows(std::span<const double> numbers);

  /// The true inverse: measured rotations are not quite orthonormal.
  [[nodiscard]] Pose inverse() const;
  [[nodiscard]] bool isFinite() const;

  friend Double3 operator*(const Pose& pose, Double3 point_m) {
    return pose.rotation * point_m + pose.translation_m;
  }
  friend Pose operator*(const Pose& a, const Pose& b) {
    return {a.rotation * b.rotation, a * b.translation_m};
  }
};

struct Quaternion {
  double w = 1;
  Double3 xyz{};

  [[nodiscard]] double norm() const { return std::sqrt(w * w + dot(xyz, xyz)); }
  /// The quaternion need not be of unit length, but must not be zero.
  [[nodiscard]] Mat3<double> rotation() const;
  static Quaternion of(const Mat3<double>& rotation);
};

/// Throws InputError, starting with `where`, unless the pose is finite and rigid to within what
/// real data shows.
void requireRigid(const Pose& pose, const std::string& where);

/// The pose a `fraction` of the way from `a` to `b`, turning at a steady rate.
Pose interpolate(const Pose& a, const Pose& b, double fraction);

/// A camera (x right, y down, z forward) at `eye_m` that faces `target_m`.
Pose lookAt(Double3 eye_m, Double3 target_m, Double3 up);

}  // namespace tsdf
