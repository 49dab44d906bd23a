#pragma once

#include <array>

#include "rules/backend/mesh.h"
#include "volume/mesh/triangle.h"
#include "volume/raycast/viewpoint.h"

namespace tsdf {

struct Ball {
  Double3 centre_m;
  double radius_m;
};

/// What a camera can see.
class ViewFrustum {
 public:
  ViewFrustum() = default;
  explicit ViewFrustum(const Viewpoint& view);

  [[nodiscard]] bool meets(const Ball& ball) const;
  /// A point of the world as (column * z, row * z, z).
  [[nodiscard]] Double3 project(Double3 point_m) const { return to_pixels_ * (point_m - eye_m_); }
  [[nodiscard]] Double3 projectDirection(Double3 direction) const { return to_pixels_ * direction; }
  /// Whether the image is flipped, by a negative focal length.
  [[nodiscard]] bool mirrors() const { return determinant(to_pixels_) < 0; }

 private:
  Double3 eye_m_{};
  Mat3<double> to_pixels_{};
  /// The normals of the four sides, facing inward.
  std::array<Double3, 4> sides_{};
};

/// Where a pixel's ray meets a triangle.
struct Fragment {
  int pixel;
  uint32_t triangle;
  double depth_m;
  /// The shares of the three corners.
  Double3 weights;
  bool is_front;
};

/// Draws a mesh's triangles. It works in homogeneous coordinates, and so needs no clipping (Olano
/// and Greer 1997). Any thread may use it.
class Rasterizer {
 public:
  /// The mesh must outlive this.
  explicit Rasterizer(const Mesh& mesh);

  /// Calls `take(fragment)` for each triangle at each pixel, hidden ones too, in the mesh's order.
  template <typename Take>
  void draw(const Viewpoint& view, const Take& take) const {
    const ViewFrustum frustum(view);
    const bool mirrors = frustum.mirrors();
    for (size_t run = 0; run < runs_.size(); ++run) {
      if (!frustum.meets(runs_[run])) continue;
      const size_t end = std::min((run + 1) * kRunTriangles, mesh_.triangles.size());
      for (size_t i = run * kRunTriangles; i < end; ++i) {
        const auto [a, b, c] = cornersM(mesh_, mesh_.triangles[i]);
        drawTriangle({frustum.project(a), frustum.project(b), frustum.project(c)}, view,
                     [&](int pixel, double depth_m, Double3 weights, bool is_clockwise) {
                       take(Fragment{pixel, static_cast<uint32_t>(i), depth_m, weights,
                                     is_clockwise == mirrors});
                     });
      }
    }
  }

 private:
  /// Triangles that follow one another lie together, so whole runs of them are out of view.
  static constexpr size_t kRunTriangles = 64;

  /// The first and the last pixel that a triangle may cover, as x and y. It may be empty.
  static VoxelBox pixelsUnder(const std::array<Double3, 3>& corners, const Viewpoint& view);

  /// The columns of a row that may be inside all three edges. A narrow box is not worth narrowing.
  static std::pair<int, int> columnsWithin(Double3 per_column, Double3 at_start,
                                           const VoxelBox& box) {
    if (box.last.x - box.first.x < 4) return {box.first.x, box.last.x};
    double first = box.first.x;
    double last = box.last.x;
    for (int edge = 0; edge < 3; ++edge) {
      const double crossing = -at_start[edge] / per_column[edge];
      first = per_column[edge] > 0 ? std::max(first, crossing + 0.999) : first;
      last = per_column[edge] < 0 ? std::min(last, crossing + 0.001) : last;
    }
    return {static_cast<int>(std::min(first, box.last.x + 1.0)),
            static_cast<int>(std::max(last, -1.0))};
  }

  template <typename Take>
  static void drawTriangle(const std::array<Double3, 3>& corners, const Viewpoint& view,
                           const Take& take) {
    const VoxelBox box = pixelsUnder(corners, view);
    if (box.first.x > box.last.x || box.first.y > box.last.y) return;
    const auto& [a, b, c] = corners;
    const double volume = dot(a, cross(b, c));
    // Two triangles get exactly opposite values at their common edge, so no pixel slips through.
    const Mat3<double> edges =
        Mat3<double>{cross(b, c), cross(c, a), cross(a, b)} * (volume < 0 ? -1.0 : 1.0);
    const auto [per_column, per_row, at_origin] = edges.transposed();
    for (int row = box.first.y; row <= box.last.y; ++row) {
      const Double3 at_start = per_row * static_cast<double>(row) + at_origin;
      const auto [first, last] = columnsWithin(per_column, at_start, box);
      for (int column = first; column <= last; ++column) {
        const Double3 within = per_column * static_cast<double>(column) + at_start;
        const double sum = within.x + within.y + within.z;
        if (std::min({within.x, within.y, within.z}) < 0 || sum <= 0) continue;
        const double inverse = 1 / sum;
        take(row * view.width + column, std::fabs(volume) * inverse, within * inverse, volume > 0);
      }
    }
  }

  const Mesh& mesh_;
  std::vector<Ball> runs_;
};

}  // namespace tsdf
