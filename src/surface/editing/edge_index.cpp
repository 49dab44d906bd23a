#include "surface/editing/edge_index.h"

#include <algorithm>
#include <utility>

#include "base/prefetch.h"

namespace tsdf {
namespace {

/// Some edges that follow one another, and the range of their vertices.
struct EdgeRun {
  uint32_t first;
  uint32_t end;
  uint32_t least_vertex = UINT32_MAX;
  uint32_t greatest_vertex = 0;
};

std::vector<EdgeRun> edgeRunsOf(const Mesh& mesh) {
  constexpr size_t kRunTriangles = 1024;
  std::vector<EdgeRun> runs(divideRoundingUp(mesh.triangles.size(), kRunTriangles));
  parallelFor(runs.size(), kTrianglesPerTask / kRunTriangles, [&](size_t i) {
    const size_t end = std::min((i + 1) * kRunTriangles, mesh.triangles.size());
    EdgeRun run{static_cast<uint32_t>(3 * i * kRunTriangles), static_cast<uint32_t>(3 * end)};
    for (size_t triangle = i * kRunTriangles; triangle < end; ++triangle) {
      const auto [a, b, c] = mesh.triangles[triangle].vertices;
      run.least_vertex = std::min({run.least_vertex, a, b, c});
      run.greatest_vertex = std::max({run.greatest_vertex, a, b, c});
    }
    runs[i] = run;
  });
  return runs;
}

}  // namespace

EdgeIndex::EdgeIndex(const Mesh& mesh) : mesh_(mesh), firsts_(mesh.vertices.size()) {
  requireIndexable(3 * mesh.triangles.size());
  nexts_.resize(3 * mesh.triangles.size());
  // Each thread links the edges of its own vertices, so a list has the same order for any threads.
  // Triangles mostly come in the order of their vertices, so it can skip most runs.
  const std::vector<EdgeRun> runs = edgeRunsOf(mesh);
  const size_t share = std::max<size_t>(divideRoundingUp(firsts_.size(), threadCount()), 1 << 14);
  parallelFor(divideRoundingUp(firsts_.size(), share), [&](size_t part) {
    const size_t first = part * share;
    std::fill_n(&firsts_[first], std::min(share, firsts_.size() - first), kNoEdge);
    for (const EdgeRun run : runs) {
      if (run.greatest_vertex < first || run.least_vertex >= first + share) continue;
      for (uint32_t edge = run.first; edge < run.end; ++edge) {
        if (startOfEdge(mesh, edge) - first < share) add(edge);
      }
    }
  });
}

void EdgeIndex::prefetch(uint32_t vertex) const {
  const uint32_t edge = firsts_[vertex];
  if (edge == kNoEdge) return;
  prefetchLine(&nexts_[edge]);
  prefetchLine(&mesh_.triangles[edge / 3]);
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
