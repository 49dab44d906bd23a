#pragma once

// A crumb is a small piece of a mesh that little weight supports, as noise and flying pixels leave
// them. A small thing that was seen well is no crumb.

#include "volume/mesh/mesh_components.h"

namespace tsdf {

/// Drops the crumbs of a mesh that may be too large to hold. It learns them from one pass over the
/// parts, and keeps a bit for each vertex. A mesh of nothing but crumbs stays whole.
class CrumbFilter {
 public:
  CrumbFilter() = default;
  CrumbFilter(const CrumbFilter&) = delete;
  CrumbFilter& operator=(const CrumbFilter&) = delete;

  /// Takes the parts in order. It adds the vertices of the crumbs that it finds to any `found_m`.
  void learn(const Mesh& part, std::vector<Double3>* found_m = nullptr);
  /// Call this once, after the last part.
  void finish();

  [[nodiscard]] uint64_t droppedVertices() const { return dropped_vertices_; }
  [[nodiscard]] uint64_t droppedTriangles() const { return dropped_triangles_; }
  [[nodiscard]] PieceCounts keptPieces() const {
    return {pieces_.all - dropped_pieces_, pieces_.specks - dropped_pieces_};
  }

  /// Cleans a part whose vertices start at that number in the mesh as it was learnt. The parts need
  /// not be cut as they were then.
  void clean(Mesh& part, uint64_t first_vertex) const;

 private:
  /// A vertex of a small piece that may go on in later parts.
  struct Undecided {
    uint32_t vertex;
    uint32_t piece;
    bool is_firm;
    Double3 position_m;
  };

  [[nodiscard]] bool isDropped(uint32_t vertex) const;
  [[nodiscard]] uint32_t newNumberOf(uint32_t vertex) const;

  PieceCounts pieces_;
  ComponentFinder finder_{[this](uint64_t triangles) { pieces_.add(triangles); }};
  std::vector<Undecided> undecided_;
  uint32_t vertices_ = 0;
  uint64_t dropped_vertices_ = 0;
  uint64_t dropped_triangles_ = 0;
  size_t dropped_pieces_ = 0;
  /// A bit for each vertex, and for each word the count of bits before it.
  std::vector<uint64_t> dropped_;
  std::vector<uint32_t> dropped_before_;
};

}  // namespace tsdf
