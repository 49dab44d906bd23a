#pragma once

#include <vector>

#include "base/parallel.h"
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

/// A triangle as one of its corners sees it. The others follow that corner anticlockwise.
struct Wedge {
  /// The edge from that corner to `next`.
  uint32_t edge;
  uint32_t next;
  uint32_t last;

  [[nodiscard]] uint32_t triangle() const { return edge / 3; }
  [[nodiscard]] bool touches(uint32_t vertex) const { return next == vertex || last == vertex; }
};

/// The edges of a mesh, in a linked list for each vertex that they start at.
class EdgeIndex {
 public:
  /// The mesh must outlive the index. Triangles that are added later are not in it.
  explicit EdgeIndex(const Mesh& mesh);

  /// Calls `visit(wedge)` for each triangle at the vertex.
  template <typename Visit>
  void forEachWedge(uint32_t vertex, const Visit& visit) const {
    for (uint32_t edge = firsts_[vertex]; edge != kNoEdge; edge = nexts_[edge]) {
      const uint32_t* corners = mesh_.triangles[edge / 3].vertices;
      visit(Wedge{edge, corners[(edge + 1) % 3], corners[(edge + 2) % 3]});
    }
  }

  /// Starts to bring the first triangle at the vertex into the cache. The others are mostly near.
  void prefetch(uint32_t vertex) const;

  /// The edge between these vertices, in that direction, or kNoEdge.
  [[nodiscard]] uint32_t find(uint32_t from, uint32_t to) const;
  /// The same edge in the neighbouring triangle, or kNoEdge on a border.
  [[nodiscard]] uint32_t twinOf(uint32_t edge) const {
    return find(endOfEdge(mesh_, edge), startOfEdge(mesh_, edge));
  }

  /// These follow a change to the mesh. They touch only the list of the edge's start.
  void add(uint32_t edge);
  void remove(uint32_t edge);

 private:
  const Mesh& mesh_;
  Array<uint32_t> firsts_;
  Array<uint32_t> nexts_;
};

/// The triangles and the neighbours of one vertex. It keeps its memory from one to the next.
struct Fan {
  /// A neighbour, and the count of triangles at the edge to it.
  struct Spoke {
    uint32_t vertex;
    uint32_t triangles;

    [[nodiscard]] bool isOnBorder() const { return triangles == 1; }
  };

  void gather(const EdgeIndex& edges, uint32_t vertex);

  uint32_t hub = 0;
  std::vector<Wedge> wedges;
  std::vector<Spoke> spokes;
};

/// A thread takes so many at a time.
constexpr size_t kVerticesPerTask = 2048;
constexpr size_t kTrianglesPerTask = 8192;

/// Calls `visit(fan)` for each vertex, on all threads.
template <typename Visit>
void forEachFan(const Mesh& mesh, const EdgeIndex& edges, const Visit& visit) {
  parallelRanges(mesh.vertices.size(), kVerticesPerTask, [&](size_t begin, size_t end) {
    Fan fan;
    for (size_t vertex = begin; vertex < end; ++vertex) {
      fan.gather(edges, static_cast<uint32_t>(vertex));
      visit(fan);
    }
  });
}

/// For each vertex, 1 if it is on a border, and otherwise 0.
std::vector<uint8_t> flagBorderVertices(const Mesh& mesh, const EdgeIndex& edges);

}  // namespace tsdf
