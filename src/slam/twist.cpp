#include "slam/twist.h"

namespace tsdf {

Matrix6 Matrix6::diagonal(double for_turns, double for_shifts) {
  Matrix6 matrix{};
  for (size_t i = 0; i < 6; ++i) matrix[i][i] = i < 3 ? for_turns : for_shifts;
  return matrix;
}

Matrix6 Matrix6::transposed() const {
  Matrix6 result{};
  for (size_t i = 0; i < 6; ++i) {
    for (size_t j = 0; j < 6; ++j) result[i][j] = at(j)[i];
  }
  return result;
}

std::optional<Matrix6> Matrix6::inverse() const {
  Matrix6 left = *this;
  Matrix6 right = diagonal(1, 1);
  for (size_t k = 0; k < 6; ++k) {
    if (!(left[k][k] > 0)) return std::nullopt;
    const double per_pivot = 1 / left[k][k];
    left[k] = left[k] * per_pivot;
    right[k] = right[k] * per_pivot;
    for (size_t i = 0; i < 6; ++i) {
      if (i == k) continue;
      right[i] = right[i] - right[k] * left[i][k];
      left[i] = left[i] - left[k] * left[i][k];
    }
  }
  return right;
}

Twist twistOf(const Pose& motion) {
  const auto [w, xyz] = quaternionOf(motion.rotation);
  // Half a turn would be infinitely long.
  const Double3 turn = xyz * (2 / std::copysign(std::max(std::fabs(w), 0.01), w));
  const Double3& shift = motion.translation_m;
  return {{turn.x, turn.y, turn.z, shift.x, shift.y, shift.z}};
}

Matrix6 adjointOf(const Pose& a_from_b) {
  Matrix6 adjoint{};
  for (int j = 0; j < 3; ++j) {
    const Double3 axis = a_from_b.rotation * unitVector<double>(j);
    const Double3 swing = cross(a_from_b.translation_m, axis);
    for (int i = 0; i < 3; ++i) {
      adjoint[i][j] = adjoint[i + 3][j + 3] = axis[i];
      adjoint[i + 3][j] = swing[i];
    }
  }
  return adjoint;
}

double displacementM(const Pose& a, const Pose& b, double depth_m) {
  // The rows' differences give the chord of the angle between the rotations.
  const Mat3<double> apart{a.rotation.x - b.rotation.x, a.rotation.y - b.rotation.y,
                           a.rotation.z - b.rotation.z};
  const double chord =
      std::sqrt(0.5 * (dot(apart.x, apart.x) + dot(apart.y, apart.y) + dot(apart.z, apart.z)));
  return length(a.translation_m - b.translation_m) + chord * depth_m;
}

}  // namespace tsdf
