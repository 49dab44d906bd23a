#pragma once

// How a caller's arrays, with their strides and channel orders, become the packed ones that the
// program makes of files. Equal frames then get equal records in the ledger.

#include <cstddef>

#include "rules/depth_rule.h"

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

/// Neighbours on one surface differ by less than this factor, unless it is seen nearly edge-on.
constexpr float kEdgeRatio = 1.06F;

/// Whether any of the pixel's eight neighbours lies across an edge from it. A sensor that blurs
/// edges leaves such pixels flying between the two sides.
TSDF_HOST_DEVICE inline bool liesOnEdge(const DepthView& view, int column, int row) {
  const float centre = rawAt(view, row * view.width + column);
  bool on_edge = false;
  for (int y = greater(row - 1, 0); y <= lesser(row + 1, view.height - 1); ++y) {
    for (int x = greater(column - 1, 0); x <= lesser(column + 1, view.width - 1); ++x) {
      const float raw = rawAt(view, y * view.width + x);
      on_edge |= isReading(view, raw) && greater(raw, centre) > kEdgeRatio * lesser(raw, centre);
    }
  }
  return on_edge && isReading(view, centre);
}

/// Copies a pixel to an image of the same shape, as 0 if it has no confidence or is to be dropped.
TSDF_HOST_DEVICE inline void copyIfTrusted(const DepthView& view, bool drop_edges, int column,
                                           int row, void* to) {
  const int pixel = row * view.width + column;
  const bool drops = (view.confidence != nullptr && view.confidence[pixel] == 0) ||
                     (drop_edges && liesOnEdge(view, column, row));
  if (view.type == DepthType::kUint16) {
    static_cast<uint16_t*>(to)[pixel] = drops ? 0 : static_cast<const uint16_t*>(view.depth)[pixel];
  } else {
    // A NaN keeps its bits this way, and so the frame keeps its hash on every back end.
    static_cast<uint32_t*>(to)[pixel] = drops ? 0 : static_cast<const uint32_t*>(view.depth)[pixel];
  }
}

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
