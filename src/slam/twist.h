#pragma once

// Small motions as 6-vectors: a turn in radians, and then a shift in metres.

#include <algorithm>
#include <array>
#include <optional>

#include "volume/frames/pose.h"

namespace tsdf {

struct Twist : std::array<double, 6> {
  [[nodiscard]] Double3 turnRad() const { return {at(0), at(1), at(2)}; }
  [[nodiscard]] Double3 shiftM() const { return {at(3), at(4), at(5)}; }

  friend Twist operator+(Twist a, const Twist& b) {
    for (size_t i = 0; i < 6; ++i) a[i] += b[i];
    return a;
  }
  friend Twist operator*(Twist a, double scale) {
    for (double& value : a) value *= scale;
    return a;
  }
  friend Twist operator-(const Twist& a, const Twist& b) { return a + b * -1; }
  friend double dot(const Twist& a, const Twist& b) {
    return dot(a.turnRad(), b.turnRad()) + dot(a.shiftM(), b.shiftM());
  }
};

/// A matrix by rows.
struct Matrix6 : std::array<Twist, 6> {
  static Matrix6 diagonal(double for_turns, double for_shifts);

  [[nodiscard]] Matrix6 transposed() const;
  /// The matrix must be symmetric. Returns nothing unless it is positive definite.
  [[nodiscard]] std::optional<Matrix6> inverse() const;

  /// The product with a row vector, which is that of the transposed matrix with a column.
  friend Twist operator*(const Twist& row, const Matrix6& m) {
    Twist sum = m[0] * row[0];
    for (size_t i = 1; i < 6; ++i) sum = sum + m[i] * row[i];
    return sum;
  }
  friend Twist operator*(const Matrix6& m, const Twist& column) {
    Twist product{};
    for (size_t i = 0; i < 6; ++i) product[i] = dot(m[i], column);
    return product;
  }
  friend Matrix6 operator*(Matrix6 a, const Matrix6& b) {
    for (Twist& row : a) row = row * b;
    return a;
  }
  friend Matrix6 operator*(Matrix6 m, double scale) {
    for (Twist& row : m) row = row * scale;
    return m;
  }
  friend Matrix6 operator+(Matrix6 a, const Matrix6& b) {
    for (size_t i = 0; i < 6; ++i) a[i] = a[i] + b[i];
    return a;
  }
};

/// The cost `x' * information * x / 2 - pull' * x` of a twist `x`.
struct Quadratic {
  Matrix6 information{};
  Twist pull{};

  /// The same cost, of the twist `y` for which `x = x_from_y * y`.
  [[nodiscard]] Quadratic inTermsOf(const Matrix6& x_from_y) const {
    return {x_from_y.transposed() * information * x_from_y, pull * x_from_y};
  }
  friend Quadratic operator+(const Quadratic& a, const Quadratic& b) {
    return {a.information + b.information, a.pull + b.pull};
  }
  friend Quadratic operator*(const Quadratic& a, double weight) {
    return {a.information * weight, a.pull * weight};
  }
};

/// These two undo each other, and need no sine.
inline Pose motionOf(const Twist& twist) {
  return {smallRotation(twist.turnRad()), twist.shiftM()};
}
Twist twistOf(const Pose& motion);

/// Takes a twist in the frame `b` to the same motion's twist in the frame `a`.
Matrix6 adjointOf(const Pose& a_from_b);

/// How far a frame's readings lie apart between two poses, roughly.
double displacementM(const Pose& a, const Pose& b, double depth_m);

}  // namespace tsdf
