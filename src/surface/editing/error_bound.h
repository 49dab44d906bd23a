#pragma once

#include <array>

#include "surface/editing/edge_index.h"

namespace tsdf {

/// Each triangle keeps a linked list of the vertices near it that decimating has removed.
struct RemovedVertices {
  static constexpr uint32_t kEnd = UINT32_MAX;

  explicit RemovedVertices(const Mesh& mesh)
      : first_by_triangle(mesh.triangles.size(), kEnd), next_by_vertex(mesh.vertices.size()) {}

  Array<uint32_t> first_by_triangle;
  Array<uint32_t> next_by_vertex;
};

/// Bounds the error of decimating, by keeping each removed vertex with a triangle that is near it.
/// Each thread has its own. The mesh and the lists must outlive it.
class ErrorBound {
 public:
  ErrorBound(const Mesh& mesh, RemovedVertices& removed, double most_m)
      : mesh_(mesh), removed_(removed), most_m_(most_m) {}

  /// If merging the fan's hub into `to` keeps all of them within the limit, hands them on and
  /// returns true.
  bool tryCollapse(const Fan& fan, uint32_t to);
  [[nodiscard]] double worstM() const { return worst_m_; }

 private:
  /// A triangle as it would be after a collapse. Its corners are relative to the vertex that goes.
  struct Home {
    Home(uint32_t number, const std::array<Double3, 3>& corners);
    /// Whether the point lies straight above or below the triangle.
    [[nodiscard]] bool covers(Double3 point_m) const;

    uint32_t triangle;
    std::array<Double3, 3> corners_m;
    Double3 normal;
    /// Each points from an edge into the triangle.
    std::array<Double3, 3> inward;
  };

  /// Returns the distance to a home that is within the limit if there is one, and sets `home` to
  /// that. The search starts at `home`, since neighbours mostly share theirs.
  double findHomeM(Double3 point_m, size_t& home) const;

  const Mesh& mesh_;
  RemovedVertices& removed_;
  double most_m_;
  double worst_m_ = 0;
  std::vector<Home> homes_;
  /// Vertices, and the triangles that they are to go to.
  std::vector<std::pair<uint32_t, uint32_t>> moves_;
};

}  // namespace tsdf
