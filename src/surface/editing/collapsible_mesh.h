#pragma once

#include "surface/editing/edge_index.h"

namespace tsdf {

/// A mesh whose vertices can be merged into their neighbours. It changes the mesh's triangles.
/// Threads may collapse edges at the same time, as long as their fans share no vertex.
class CollapsibleMesh {
 public:
  explicit CollapsibleMesh(Mesh& mesh) : mesh_(mesh), edges_(mesh) {}

  [[nodiscard]] const EdgeIndex& edges() const { return edges_; }

  /// Whether merging the fan's hub into a neighbour keeps the topology (Dey et al. 1999), and
  /// leaves every triangle facing its old way and with a sound shape.
  [[nodiscard]] bool canCollapse(const Fan& fan, Fan::Spoke to) const;
  void collapse(const Fan& fan, uint32_t to);
  /// Takes the triangles that have gone out of the mesh. Nothing else may be called afterwards.
  void finish();

 private:
  [[nodiscard]] bool keepsTopology(const Fan& fan, Fan::Spoke to) const;
  [[nodiscard]] bool keepsShapes(const Fan& fan, uint32_t to) const;

  Mesh& mesh_;
  EdgeIndex edges_;
};

}  // namespace tsdf
