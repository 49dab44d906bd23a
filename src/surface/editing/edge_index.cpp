#include "surface/editing/edge_index.h"

#include <numeric>

namespace tsdf {

EdgeIndex::EdgeIndex(const Mesh& mesh) : mesh_(mesh), firsts_(mesh.vertices.size() + 1) {
  requireIndexable(3 * mesh.triangles.size());
  edges_.resize(3 * mesh.triangles.size());
  for (uint32_t edge = 0; edge < edges_.size(); ++edge) ++firsts_[startOfEdge(mesh, edge)];
  std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
  for (uint32_t edge = 0; edge < edges_.size(); ++edge)
    edges_[--firsts_[startOfEdge(mesh, edge)]] = edge;
}

uint32_t EdgeIndex::find(uint32_t from, uint32_t to) const {
  for (uint32_t i = firsts_[from]; i < firsts_[from + 1]; ++i) {
    if (endOfEdge(mesh_, edges_[i]) == to) return edges_[i];
  }
  return kNoEdge;
}

}  // namespace tsdf
