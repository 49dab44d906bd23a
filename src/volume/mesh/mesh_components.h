#pragma once

// Triangles that share a vertex are in the same component.

#include <functional>

#include "rules/backend/mesh.h"

namespace tsdf {

/// For each vertex, the lowest vertex of its component.
std::vector<uint32_t> componentByVertex(size_t vertices, std::span<const Triangle> triangles);
inline std::vector<uint32_t> componentByVertex(const Mesh& mesh) {
  return componentByVertex(mesh.vertices.size(), mesh.triangles);
}
/// For each vertex, the triangles in its component.
std::vector<uint32_t> componentSizeByVertex(const Mesh& mesh);

/// Loose pieces with fewer triangles are specks.
constexpr uint32_t kSpeckTriangles = 100;

struct PieceCounts {
  size_t all = 0;
  size_t specks = 0;

  void add(uint64_t triangles) {
    ++all;
    specks += triangles < kSpeckTriangles ? 1 : 0;
  }
};

/// The components that one part touches. Those with a number below its count of vertices are
/// complete. The others are open, and count on from there.
struct PartComponents {
  Array<uint32_t> of_vertex;
  /// What has become of each component that the part before left open, from its first open one on.
  std::vector<uint32_t> of_open;
  /// The triangles of each component so far.
  std::vector<uint32_t> triangles;
};

/// Finds the components of a mesh as its parts pass. It remembers only the vertices that triangles
/// have named ahead of their part.
class ComponentFinder {
 public:
  /// `found(triangles)` is called once for each component, when it is complete.
  explicit ComponentFinder(std::function<void(uint64_t)> found) : found_(std::move(found)) {}

  PartComponents add(const Mesh& part);

 private:
  std::function<void(uint64_t)> found_;
  uint32_t first_vertex_ = 0;
  /// The vertices named ahead, sorted; and by their places there, their roots and the roots'
  /// counts.
  std::vector<uint32_t> ahead_;
  std::vector<uint32_t> roots_;
  std::vector<uint32_t> triangles_;
};

}  // namespace tsdf
