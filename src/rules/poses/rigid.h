#pragma once

// Poses decide a volume's bits, so their arithmetic is spelled out here. Eigen's order of
// operations changes with its version and with the instruction set, and libm's last bits with the
// machine.

#include <span>

#include "rules/vec3.h"

namespace tsdf {

/// An affine transform. Name it after both frames: `world_from_camera`.
struct Pose {
  Mat3<double> rotation{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  Double3 translation_m{};

  /// Takes the first 12 numbers of a matrix with 4 columns, by rows.
  static Pose fromRows(std::span<const double> numbers) {
    const auto row = [&](size_t at) {
      return Double3{numbers[at], numbers[at + 1], numbers[at + 2]};
    };
    return {{row(0), row(4), row(8)}, {numbers[3], numbers[7], numbers[11]}};
  }

  /// The true inverse: measured rotations are not quite orthonormal.
  [[nodiscard]] Pose inverse() const {
    const Mat3<double> back = adjugate(rotation) * (1.0 / determinant(rotation));
    return {back, -(back * translation_m)};
  }
  [[nodiscard]] bool isFinite() const {
    return std::isfinite(sumOfMagnitudes(rotation.x) + sumOfMagnitudes(rotation.y) +
                         sumOfMagnitudes(rotation.z) + sumOfMagnitudes(translation_m));
  }

  TSDF_HOST_DEVICE friend Double3 operator*(const Pose& pose, Double3 point_m) {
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
  [[nodiscard]] TSDF_HOST_DEVICE Mat3<double> rotation() const {
    const double s = 2 / (w * w + dot(xyz, xyz));
    const auto [x, y, z] = xyz;
    return {{1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)},
            {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)},
            {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)}};
  }
};

/// A true rotation by nearly `length(turn_rad)` about that axis. It needs no sine.
TSDF_HOST_DEVICE inline Mat3<double> smallRotation(Double3 turn_rad) {
  return Quaternion{1, turn_rad * 0.5}.rotation();
}

}  // namespace tsdf
