#pragma once

#include "rules/host_device.h"

namespace tsdf {

/// A vector whose order of operations is fixed, which a linear algebra library does not promise.
template <typename T>
struct Vec3 {
  T x;
  T y;
  T z;

  TSDF_HOST_DEVICE constexpr T operator[](int axis) const {
    if (axis == 0) return x;
    return axis == 1 ? y : z;
  }
  template <typename U>
  [[nodiscard]] TSDF_HOST_DEVICE constexpr Vec3<U> as() const {
    return {static_cast<U>(x), static_cast<U>(y), static_cast<U>(z)};
  }

  TSDF_HOST_DEVICE friend constexpr Vec3 operator+(Vec3 a, Vec3 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
  }
  TSDF_HOST_DEVICE friend constexpr Vec3 operator-(Vec3 a, Vec3 b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
  }
  TSDF_HOST_DEVICE friend constexpr Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
  TSDF_HOST_DEVICE friend constexpr Vec3 operator*(Vec3 a, T scale) {
    return {a.x * scale, a.y * scale, a.z * scale};
  }
  TSDF_HOST_DEVICE friend constexpr Vec3 operator/(Vec3 a, T divisor) {
    return {a.x / divisor, a.y / divisor, a.z / divisor};
  }
  TSDF_HOST_DEVICE friend constexpr bool operator==(Vec3 a, Vec3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
  /// Compares by x, then y, then z, which is the order of blocks in a stream.
  TSDF_HOST_DEVICE friend constexpr bool operator<(Vec3 a, Vec3 b) {
    if (a.x != b.x) return a.x < b.x;
    return a.y != b.y ? a.y < b.y : a.z < b.z;
  }
};

using Int3 = Vec3<int32_t>;
using Float3 = Vec3<float>;
using Double3 = Vec3<double>;

template <typename T>
TSDF_HOST_DEVICE constexpr T dot(Vec3<T> a, Vec3<T> b) {
  return (a.x * b.x + a.y * b.y) + a.z * b.z;
}

template <typename T>
TSDF_HOST_DEVICE constexpr Vec3<T> cross(Vec3<T> a, Vec3<T> b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <typename T>
TSDF_HOST_DEVICE T length(Vec3<T> a) {
  return std::sqrt(dot(a, a));
}

/// The zero vector stays zero.
template <typename T>
TSDF_HOST_DEVICE Vec3<T> normalized(Vec3<T> a) {
  const T size = length(a);
  return size > 0 ? a * (T{1} / size) : Vec3<T>{};
}

template <typename T>
TSDF_HOST_DEVICE constexpr Vec3<T> lesserEach(Vec3<T> a, Vec3<T> b) {
  return {lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)};
}

template <typename T>
TSDF_HOST_DEVICE constexpr Vec3<T> greaterEach(Vec3<T> a, Vec3<T> b) {
  return {greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

template <typename T>
TSDF_HOST_DEVICE constexpr T maxMagnitude(Vec3<T> a) {
  return greater(greater(greater(a.x, -a.x), greater(a.y, -a.y)), greater(a.z, -a.z));
}

TSDF_HOST_DEVICE inline Double3 floorEach(Double3 a) {
  return {std::floor(a.x), std::floor(a.y), std::floor(a.z)};
}

template <typename T>
TSDF_HOST_DEVICE T sumOfMagnitudes(Vec3<T> a) {
  return (std::fabs(a.x) + std::fabs(a.y)) + std::fabs(a.z);
}

template <typename T>
TSDF_HOST_DEVICE constexpr Vec3<T> unitVector(int axis) {
  return {static_cast<T>(axis == 0), static_cast<T>(axis == 1), static_cast<T>(axis == 2)};
}

TSDF_HOST_DEVICE inline Int3 floorToInt(Float3 a) {
  return {floorToInt(a.x), floorToInt(a.y), floorToInt(a.z)};
}

/// A 3x3 matrix by rows.
template <typename T>
struct Mat3 {
  Vec3<T> x;
  Vec3<T> y;
  Vec3<T> z;

  [[nodiscard]] TSDF_HOST_DEVICE constexpr Mat3 transposed() const {
    return {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}};
  }
  template <typename U>
  [[nodiscard]] TSDF_HOST_DEVICE constexpr Mat3<U> as() const {
    return {x.template as<U>(), y.template as<U>(), z.template as<U>()};
  }

  TSDF_HOST_DEVICE friend constexpr Vec3<T> operator*(const Mat3& m, Vec3<T> v) {
    return {dot(m.x, v), dot(m.y, v), dot(m.z, v)};
  }
  TSDF_HOST_DEVICE friend constexpr Mat3 operator*(const Mat3& a, const Mat3& b) {
    const Mat3 columns = b.transposed();
    return {columns * a.x, columns * a.y, columns * a.z};
  }
  TSDF_HOST_DEVICE friend constexpr Mat3 operator*(const Mat3& m, T scale) {
    return {m.x * scale, m.y * scale, m.z * scale};
  }
};

template <typename T>
TSDF_HOST_DEVICE constexpr T determinant(const Mat3<T>& m) {
  return dot(m.x, cross(m.y, m.z));
}

/// The inverse times the determinant.
template <typename T>
TSDF_HOST_DEVICE constexpr Mat3<T> adjugate(const Mat3<T>& m) {
  return Mat3<T>{cross(m.y, m.z), cross(m.z, m.x), cross(m.x, m.y)}.transposed();
}

}  // namespace tsdf
