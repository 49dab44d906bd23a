#pragma once

#include <array>
#include <vector>

#include "rules/backend/mesh.h"

namespace tsdf {

/// A mesh whose vertices can be merged into their neighbours. It changes the mesh's triangles.
class CollapsibleMesh {
 public:
  /// A neighbour of a vertex, and the count of triangles at the edge between them.
  struct Spoke {
    uint32_t vertex;
    uint32_t triangles;
  };

  explicit CollapsibleMesh(Mesh& mesh);

  [[nodiscard]] size_t triangleCount() const { return triangle_count_; }
  [[nodiscard]] const std::vector<uint32_t>& trianglesAt(uint32_t vertex) const {
    return fans_[vertex];
  }
  void findSpokes(uint32_t vertex, std::vector<Spoke>& spokes) const;

  /// Whether merging `from` into its neighbour `to` keeps the topology (Dey et al. 1999), and
  /// leaves every triangle facing its old way and with a sound shape.
  [[nodiscard]] bool canCollapse(uint32_t from, uint32_t to) const;
  void collapse(uint32_t from, uint32_t to);
  /// Takes the triangles that have gone out of the mesh. Nothing else may be called afterwards.
  void finish();

  /// The corners of a triangle, as they would be with `from` moved to `to`.
  [[nodiscard]] std::array<Double3, 3> cornersM(uint32_t triangle, uint32_t from = 0,
                                                uint32_t to = 0) const;
  [[nodiscard]] bool touches(uint32_t triangle, uint32_t vertex) const;

 private:
  [[nodiscard]] bool keepsTopology(uint32_t from, uint32_t to) const;
  [[nodiscard]] bool keepsShapes(uint32_t from, uint32_t to) const;

  Mesh& mesh_;
  std::vector<std::vector<uint32_t>> fans_;
  size_t triangle_count_;
  mutable std::vector<Spoke> from_spokes_;
  mutable std::vector<Spoke> to_spokes_;
};

}  // namespace tsdf
