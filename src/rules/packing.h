#pragma once

// How a caller's arrays, with their strides and channel orders, become the packed ones that the
// program makes of files. Equal frames then get equal records in the ledger.

#include <cstddef>

#include "rules/vec3.h"
#include "rules/voxel.h"

namespace tsdf {

/// A caller's colours. Those of a cloud are one row.
struct ColorSource {
  const uint8_t* bytes;
  size_t stride_bytes;
  size_t row_stride_bytes;
  bool blue_first;

  [[nodiscard]] TSDF_HOST_DEVICE Rgba at(size_t column, size_t row = 0) const {
    const uint8_t* color = bytes + row * row_stride_bytes + column * stride_bytes;
    return blue_first ? makeRgba(color[2], color[1], color[0])
                      : makeRgba(color[0], color[1], color[2]);
  }
};

/// The arrays that the kept points go to. Those that the source lacks are null.
struct PackedPoints {
  Float3* points_m;
  Float3* normals;
  Rgba* colors;
};

/// Sensors write zeros or NaN for a point or a normal that they did not measure.
template <typename T>
TSDF_HOST_DEVICE bool isMeasured(Vec3<T> vector) {
  const T size = sumOfMagnitudes(vector);
  return size > 0 && size < static_cast<T>(1e15);
}

TSDF_HOST_DEVICE inline bool isInRange(double distance_m, double min_m, double max_m) {
  return distance_m >= min_m && distance_m <= max_m;
}

/// A caller's cloud.
struct PointSource {
  const float* points_m;
  const float* normals;
  size_t point_stride_floats;
  size_t normal_stride_floats;
  ColorSource colors;
  size_t count;
  double min_m;
  double max_m;

  [[nodiscard]] TSDF_HOST_DEVICE bool keeps(size_t i) const {
    const Double3 point_m = vectorAt(points_m + i * point_stride_floats).as<double>();
    return isMeasured(point_m) && isInRange(length(point_m), min_m, max_m);
  }

  TSDF_HOST_DEVICE void copy(size_t i, const PackedPoints& to, size_t place) const {
    to.points_m[place] = vectorAt(points_m + i * point_stride_floats);
    if (normals != nullptr) to.normals[place] = vectorAt(normals + i * normal_stride_floats);
    if (colors.bytes != nullptr) to.colors[place] = colors.at(i);
  }

 private:
  TSDF_HOST_DEVICE static Float3 vectorAt(const float* xyz) { return {xyz[0], xyz[1], xyz[2]}; }
};

}  // namespace tsdf
