#include "surface/editing/edge_index.h"

#include <algorithm>
#include <utility>

namespace tsdf {

EdgeIndex::EdgeIndex(const Mesh& mesh) : mesh_(mesh), firsts_(mesh.vertices.size()) {
  requireIndexable(3 * mesh.triangles.size());
  nexts_.resize(3 * mesh.triangles.size());
  // Each thread reads all triangles and links the edges of its own vertices, so a list has the same
  // order for any threads.
  const size_t share = std::max<size_t>(divideRoundingUp(firsts_.size(), threadCount()), 1 << 15);
  parallelFor(divideRoundingUp(firsts_.size(), share), [&](size_t part) {
    const size_t first = part * share;
    std::fill_n(&firsts_[first], std::min(share, firsts_.size() - first), kNoEdge);
    uint32_t edge = 0;
    for (const Triangle& triangle : mesh.triangles) {
      for (const uint32_t start : triangle.vertices) {
        if (start - first < share) nexts_[edge] = std::exchange(firsts_[start], edge);
        ++edge;
      }
    }
  });
}

uint32_t EdgeIndex::find(uint32_t from, uint32_t to) const {
  uint32_t edge = firsts_[from];
  while (edge != kNoEdge && endOfEdge(mesh_, edge) != to) edge = nexts_[edge];
  return edge;
}

void EdgeIndex::add(uint32_t edge) {
  nexts_[edge] = std::exchange(firsts_[startOfEdge(mesh_, edge)], edge);
}

void EdgeIndex::remove(uint32_t edge) {
  uint32_t* link = &firsts_[startOfEdge(mesh_, edge)];
  while (*link != edge) link = &nexts_[*link];
  *link = nexts_[edge];
}

void Fan::gather(const EdgeIndex& edges, uint32_t vertex) {
  hub = vertex;
  wedges.clear();
  edges.forEachWedge(vertex, [&](const Wedge& wedge) { wedges.push_back(wedge); });
  const auto count_as = [&](uint32_t Wedge::* corner, uint32_t neighbor) {
    uint32_t count = 0;
    for (const Wedge& wedge : wedges) count += wedge.*corner == neighbor ? 1 : 0;
    return count;
  };
  // Where the triangles close around the hub, each neighbour is once `next` and once `last`.
  spokes.clear();
  bool is_closed = true;
  for (const Wedge& wedge : wedges) {
    const uint32_t as_next = count_as(&Wedge::next, wedge.next);
    const uint32_t as_last = count_as(&Wedge::last, wedge.next);
    spokes.push_back({wedge.next, as_next + as_last});
    is_closed &= as_next == 1 && as_last == 1;
  }
  if (is_closed) return;
  for (const Wedge& wedge : wedges) {
    if (count_as(&Wedge::next, wedge.last) == 0)
      spokes.push_back({wedge.last, count_as(&Wedge::last, wedge.last)});
  }
}

std::vector<uint8_t> flagBorderVertices(const Mesh& mesh, const EdgeIndex& edges) {
  std::vector<uint8_t> is_on_border(mesh.vertices.size());
  forEachFan(mesh, edges, [&](const Fan& fan) {
    is_on_border[fan.hub] = std::ranges::any_of(fan.spokes, &Fan::Spoke::isOnBorder) ? 1 : 0;
  });
  return is_on_border;
}

}  // namespace tsdf
