#pragma once

#include <vector>

#include "rules/backend/mesh.h"

namespace tsdf {

constexpr uint32_t kNoEdge = UINT32_MAX;

/// Edge 3t + i of a mesh runs from corner i of triangle t to the next corner.
inline uint32_t startOfEdge(const Mesh& mesh, uint32_t edge) {
  return mesh.triangles[edge / 3].vertices[edge % 3];
}
inline uint32_t endOfEdge(const Mesh& mesh, uint32_t edge) {
  return mesh.triangles[edge / 3].vertices[(edge + 1) % 3];
}

/// The edges of a mesh, by the vertex that they start at.
class EdgeIndex {
 public:
  /// The mesh must outlive the index. Triangles that are added later are not in it.
  explicit EdgeIndex(const Mesh& mesh);

  /// The edge between these vertices, in that direction, or kNoEdge.
  [[nodiscard]] uint32_t find(uint32_t from, uint32_t to) const;
  /// The same edge in the neighbouring triangle, or kNoEdge on a border.
  [[nodiscard]] uint32_t twinOf(uint32_t edge) const {
    return find(endOfEdge(mesh_, edge), startOfEdge(mesh_, edge));
  }

 private:
  const Mesh& mesh_;
  std::vector<uint32_t> firsts_;
  std::vector<uint32_t> edges_;
};

}  // namespace tsdf
