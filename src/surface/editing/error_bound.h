#pragma once

#include "surface/editing/collapsible_mesh.h"

namespace tsdf {

/// Keeps each vertex that decimating has removed with a triangle that is near it, and so bounds the
/// error. Both meshes must outlive it.
class ErrorBound {
 public:
  ErrorBound(const Mesh& mesh, const CollapsibleMesh& collapsible, double most_m);

  /// If the collapse keeps all of them within the limit, hands them on and returns true.
  bool tryCollapse(uint32_t from, uint32_t to);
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

  static constexpr uint32_t kEnd = UINT32_MAX;

  const Mesh& mesh_;
  const CollapsibleMesh& collapsible_;
  double most_m_;
  double worst_m_ = 0;
  /// Each triangle has a linked list of the vertices that it keeps.
  std::vector<uint32_t> first_by_triangle_;
  std::vector<uint32_t> next_by_vertex_;
  std::vector<Home> homes_;
  /// Vertices, and the triangles that they are to go to.
  std::vector<std::pair<uint32_t, uint32_t>> moves_;
};

}  // namespace tsdf
