#include "surface/editing/mesh_edits.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "base/parallel.h"
#include "base/stopping.h"
#include "surface/editing/edge_index.h"
#include "surface/editing/keep_if.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

bool isKept(const Triangle& triangle, const std::vector<bool>& is_kept) {
  return std::ranges::all_of(triangle.vertices, [&](uint32_t vertex) { return is_kept[vertex]; });
}

void computeNormalsBy(const EdgeIndex& edges, Mesh& mesh) {
  parallelFor(mesh.vertices.size(), kVerticesPerTask, [&](size_t i) {
    Double3 sum{};
    edges.forEachWedge(static_cast<uint32_t>(i), [&](const Wedge& wedge) {
      sum = sum + facingOf(mesh, mesh.triangles[wedge.triangle()]);
    });
    mesh.vertices[i].normal = length(sum) > 0 ? normalized(sum).as<float>() : Float3{0, 0, 1};
  });
}

}  // namespace

void dropUnusedVertices(Mesh& mesh) {
  std::vector<std::atomic<bool>> is_used(mesh.vertices.size());
  parallelFor(mesh.triangles.size(), kTrianglesPerTask, [&](size_t i) {
    for (const uint32_t vertex : mesh.triangles[i].vertices)
      is_used[vertex].store(true, std::memory_order_relaxed);
  });
  Array<uint32_t> numbers(is_used.size());
  std::exclusive_scan(is_used.begin(), is_used.end(), numbers.begin(), 0U);
  keepIf(mesh.vertices, [&](size_t i) { return is_used[i].load(); });
  parallelFor(mesh.triangles.size(), kTrianglesPerTask, [&](size_t i) {
    for (uint32_t& vertex : mesh.triangles[i].vertices) vertex = numbers[vertex];
  });
}

void keepVertices(Mesh& mesh, const std::vector<bool>& is_kept) {
  keepIf(mesh.triangles, [&](size_t i) { return isKept(mesh.triangles[i], is_kept); });
  dropUnusedVertices(mesh);
}

std::vector<uint32_t> pieceByVertex(const Mesh& mesh, const std::vector<bool>& is_kept) {
  // A triangle that is not kept shrinks to one corner, and so joins nothing.
  Array<Triangle> joining(mesh.triangles.size());
  parallelFor(joining.size(), kTrianglesPerTask, [&](size_t i) {
    const Triangle& triangle = mesh.triangles[i];
    const uint32_t corner = triangle.vertices[0];
    joining[i] = isKept(triangle, is_kept) ? triangle : Triangle{{corner, corner, corner}};
  });
  std::vector<uint32_t> pieces = componentByVertex(mesh.vertices.size(), joining);
  parallelFor(pieces.size(), 8 * kVerticesPerTask,
              [&](size_t i) { pieces[i] = is_kept[i] ? pieces[i] : kNoPiece; });
  return pieces;
}

void leaveOutWeakPieces(std::span<const uint32_t> pieces, const std::vector<bool>& is_weak,
                        double most_share, std::vector<bool>& is_kept) {
  std::vector<uint32_t> sizes(pieces.size());
  std::vector<uint32_t> weak(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i] == kNoPiece) continue;
    ++sizes[pieces[i]];
    if (is_weak[i]) ++weak[pieces[i]];
  }
  const double greatest_size = most_share * static_cast<double>(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (is_kept[i] && sizes[pieces[i]] < greatest_size && weak[pieces[i]] > sizes[pieces[i]] / 2)
      is_kept[i] = false;
  }
}

void dropSmallComponents(Mesh& mesh, uint32_t least_triangles) {
  const std::vector<uint32_t> sizes = componentSizeByVertex(mesh);
  keepIf(mesh.triangles,
         [&](size_t i) { return sizes[mesh.triangles[i].vertices[0]] >= least_triangles; });
  dropUnusedVertices(mesh);
}

void keepLargestComponent(Mesh& mesh) {
  if (!mesh.triangles.empty())
    dropSmallComponents(mesh, std::ranges::max(componentSizeByVertex(mesh)));
}

void computeNormals(Mesh& mesh) { computeNormalsBy(EdgeIndex(mesh), mesh); }

void spreadColors(Mesh& mesh, double most_rings) {
  enum class State : uint8_t { kBlank, kInRing, kColored };
  std::vector<State> states(mesh.vertices.size());
  std::vector<uint32_t> ring;
  for (uint32_t vertex = 0; vertex < states.size(); ++vertex) {
    states[vertex] =
        mesh.vertices[vertex].color == kUncoloredSurface ? State::kBlank : State::kColored;
    if (states[vertex] == State::kBlank) ring.push_back(vertex);
  }
  if (ring.empty()) return;
  const EdgeIndex edges(mesh);
  Fan fan;
  // The first ring is all blank vertices, of which those beside a coloured one stay in it.
  for (int rings = 0; rings < most_rings && !ring.empty(); ++rings) {
    std::erase_if(ring, [&](uint32_t vertex) {
      throwIfStopped(vertex);
      fan.gather(edges, vertex);
      ColorVoxel sum{};
      for (const auto [other, triangles] : fan.spokes)
        sum.add(mesh.vertices[other].color, states[other] == State::kColored ? 1 : 0);
      if (sum.weight > 0) mesh.vertices[vertex].color = meanColorOf(sum);
      return sum.weight == 0;
    });
    for (const uint32_t vertex : ring) states[vertex] = State::kColored;
    for (const uint32_t vertex : std::exchange(ring, {})) {
      fan.gather(edges, vertex);
      for (const auto [other, triangles] : fan.spokes) {
        if (states[other] != State::kBlank) continue;
        states[other] = State::kInRing;
        ring.push_back(other);
      }
    }
  }
}

void smoothMesh(Mesh& mesh, int rounds) {
  if (rounds == 0) return;
  const EdgeIndex edges(mesh);
  const std::vector<uint8_t> is_on_border = flagBorderVertices(mesh, edges);
  Array<Double3> pulls_m(mesh.vertices.size());
  const auto find_pull = [&](size_t i) {
    Double3 sum_m{};
    double count = 0;
    edges.forEachWedge(static_cast<uint32_t>(i), [&](const Wedge& wedge) {
      sum_m = sum_m + (mesh.vertices[wedge.next].position_m - mesh.vertices[i].position_m);
      ++count;
    });
    pulls_m[i] = count > 0 && is_on_border[i] == 0 ? sum_m / count : Double3{};
  };
  for (int step = 0; step < 2 * rounds; ++step) {
    parallelFor(pulls_m.size(), kVerticesPerTask, find_pull);
    const double share = step % 2 == 0 ? 0.5 : -0.51;
    parallelFor(pulls_m.size(), kVerticesPerTask, [&](size_t i) {
      mesh.vertices[i].position_m = mesh.vertices[i].position_m + pulls_m[i] * share;
    });
  }
  computeNormalsBy(edges, mesh);
}

}  // namespace tsdf
