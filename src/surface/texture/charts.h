#pragma once

#include <vector>

#include "volume/raycast/rasterizer.h"

namespace tsdf {

/// Some joined triangles that do not overlap when seen along one axis, and the rectangle of texels
/// that they are seen in.
struct Chart {
  /// Texels on each side that hold no triangle, so that filtering takes in no other chart.
  static constexpr int kPadding = 2;

  std::vector<uint32_t> triangles;
  /// The rows are the directions of a texel's x and y, and of the height toward the viewer.
  Mat3<double> axes{};
  /// The top left corner of the rectangle, at height 0.
  Double3 origin_m{};
  double texel_m = 0;
  int width = 0;
  int height = 0;
  Ball ball{};

  /// x, y and height, in texels. The first texel's centre is at (0.5, 0.5).
  [[nodiscard]] Float3 placeOf(Double3 point_m) const {
    return (axes * (point_m - origin_m) / texel_m).as<float>();
  }
  [[nodiscard]] size_t texels() const { return static_cast<size_t>(width) * height; }
};

/// Puts each triangle in one chart. A triangle too large for `most_side` gets coarser texels.
std::vector<Chart> cutIntoCharts(const Mesh& mesh, double texel_m, int most_side);

/// The triangle's normal. If it is only some texels large, that is mostly noise, and its vertices'
/// normals count instead.
Double3 steadyNormalOf(const Mesh& mesh, const Triangle& triangle, double texel_m);

}  // namespace tsdf
