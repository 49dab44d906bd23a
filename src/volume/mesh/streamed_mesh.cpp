#include "volume/mesh/streamed_mesh.h"

#include <optional>
#include <utility>

#include "base/parallel.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

/// Larger parts are no quicker.
constexpr size_t kMaxPartBytes = size_t{64} << 20;

MeshLimits meshLimitsWithin(size_t free_bytes) {
  const size_t window_bytes =
      std::max((free_bytes - std::min(free_bytes, streamBytes())) / 2, 4 * kMegabyte);
  return {window_bytes, std::min(kMaxPartBytes, window_bytes / 16)};
}

bool mayPassFloatReach(const BlockView& block) {
  return maxMagnitude(block.key) + 2 > kFloatReachVoxels / kBlockSide;
}

}  // namespace

StreamedMesh::StreamedMesh(Mesh whole, const MeshRule& rule)
    : vertices_(whole.vertices.size()),
      triangles_(whole.triangles.size()),
      farthest_m_(farthestCoordinateM(whole)) {
  parts_.push_back(std::move(whole));
  if (rule.firm_weight == 0) return;
  const auto crumbs = std::make_shared<CrumbFilter>();
  crumbs->learn(parts_[0]);
  dropCrumbs(crumbs);
}

StreamedMesh::StreamedMesh(BlockSource blocks, const MeshRule& rule, size_t free_bytes) {
  const auto left_after = [&](size_t bytes) { return free_bytes - std::min(free_bytes, bytes); };
  limits_ = meshLimitsWithin(free_bytes);
  const size_t window_bytes = limits_.window_bytes;
  // Strips take four streams, and a quarter of the window.
  const size_t most_kept_bytes =
      std::min(window_bytes / 2, left_after(4 * streamBytes() + window_bytes / 2));
  size_t kept_bytes = 0;
  const auto keeps = [&] { return kept_bytes <= most_kept_bytes; };
  const auto crumbs = rule.firm_weight > 0 ? std::make_shared<CrumbFilter>() : nullptr;
  meshInParts(blocks, rule, limits_, [&](const MeshPart& part) {
    vertices_ += part.vertices;
    triangles_ += part.triangles;
    // A part that is not kept is only counted, in half the time, unless its content matters.
    if (!keeps() && !crumbs &&
        (farthest_m_ > kFloatReachVoxels * rule.voxel_size_m ||
         std::ranges::none_of(part.blocks, mayPassFloatReach)))
      return;
    const Mesh& made = parts_.emplace_back(part.make());
    if (crumbs) crumbs->learn(made);
    farthest_m_ = std::max(farthest_m_, farthestCoordinateM(made));
    kept_bytes += arrayBytes(made.vertices) + arrayBytes(made.triangles);
    if (!keeps()) parts_.clear();
  });
  if (!keeps()) {
    remake_ = [blocks = std::move(blocks), rule](const MeshLimits& limits, const MeshTaker& take) {
      platform::trimHeap();
      meshInParts(blocks, rule, limits, take);
    };
  }
  if (crumbs) dropCrumbs(crumbs);
}

void StreamedMesh::dropCrumbs(const std::shared_ptr<CrumbFilter>& crumbs) {
  crumbs->finish();
  vertices_ -= crumbs->droppedVertices();
  triangles_ -= crumbs->droppedTriangles();
  pieces_ = crumbs->keptPieces();
  uint64_t next_vertex = 0;
  for (Mesh& part : parts_)
    crumbs->clean(part, std::exchange(next_vertex, next_vertex + part.vertices.size()));
  if (!remake_) return;
  remake_ = [crumbs, remake = std::move(remake_)](const MeshLimits& limits, const MeshTaker& take) {
    uint64_t first_vertex = 0;
    remake(limits, [&](const MeshPart& raw) {
      MeshPart part = raw;
      part.make = [&] {
        Mesh made = raw.make();
        crumbs->clean(made, first_vertex);
        return made;
      };
      take(part);
      first_vertex += raw.vertices;
    });
  };
}

void StreamedMesh::forEachPart(const std::function<void(const Mesh&)>& visit) const {
  // A visitor mostly waits for a file, so the next part is made meanwhile.
  std::optional<Mesh> waiting;
  const auto visit_waiting = [&] {
    if (waiting) visit(*waiting);
  };
  if (remake_) {
    remake_(limits_, [&](const MeshPart& part) {
      Mesh made;
      runTogether(visit_waiting, [&] { made = part.make(); });
      waiting = std::move(made);
    });
  }
  visit_waiting();
  for (const Mesh& part : parts_) visit(part);
}

size_t StreamedMesh::bytesToJoin(size_t extra_bytes) const {
  // The mesher has ended before the work on the mesh starts.
  return remake_ ? bytes() + std::max(2 * streamBytes(), extra_bytes) : extra_bytes;
}

Mesh StreamedMesh::joined(const MemoryBudget& memory, size_t extra_bytes, const Message& what,
                          const Message& other_cure) {
  memory.require(
      bytesToJoin(extra_bytes),
      Message(what, " takes the whole mesh of ", countText(triangles_, "triangle"), ", and so"),
      other_cure);
  if (parts_.size() == 1) return std::move(std::exchange(parts_, {})[0]);
  Mesh mesh;
  mesh.vertices.reserve(vertices_);
  mesh.triangles.reserve(triangles_);
  if (remake_) {
    std::exchange(remake_, nullptr)(meshLimitsWithin(memory.freeBytes(bytes())),
                                    [&](const MeshPart& part) { appendPart(mesh, part.make()); });
  }
  for (Mesh& part : std::exchange(parts_, {})) appendPart(mesh, std::move(part));
  return mesh;
}

std::vector<Double3> findCrumbVertices(const BlockSource& blocks, const MeshRule& rule,
                                       size_t free_bytes) {
  if (rule.firm_weight == 0) return {};
  CrumbFilter crumbs;
  std::vector<Double3> vertices_m;
  meshInParts(blocks, rule, meshLimitsWithin(free_bytes),
              [&](const MeshPart& part) { crumbs.learn(part.make(), &vertices_m); });
  crumbs.finish();
  if (crumbs.droppedVertices() == 0) vertices_m.clear();
  return vertices_m;
}

}  // namespace tsdf
