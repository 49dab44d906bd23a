#include "core/parted_mesh.h"

#include <utility>

#include "core/block_streams.h"
#include "core/mesh_edits.h"

namespace tsdf {
namespace {

/// Larger parts are no quicker.
constexpr size_t kMaxPartBytes = size_t{64} << 20;

}  // namespace

PartedMesh::PartedMesh(Mesh whole) {
  count(whole);
  parts_.push_back(std::move(whole));
}

PartedMesh::PartedMesh(BlockSource blocks, const MeshRule& rule, size_t room_bytes) {
  const auto left_after = [&](size_t bytes) { return room_bytes - std::min(room_bytes, bytes); };
  const size_t window_bytes = std::max(left_after(streamBytes()) / 2, 4 * kMegabyte);
  limits_ = {window_bytes, std::min(kMaxPartBytes, window_bytes / 16)};
  // Strips take four streams, and a quarter of the window.
  const size_t most_kept_bytes =
      std::min(window_bytes / 4 * 3, left_after(4 * streamBytes() + window_bytes / 2));
  size_t kept_bytes = 0;
  const auto keeps = [&] { return kept_bytes <= most_kept_bytes; };
  meshInParts(blocks, rule, limits_, [&](Mesh part) {
    count(part);
    kept_bytes += arrayBytes(part.vertices) + arrayBytes(part.triangles);
    parts_.push_back(std::move(part));
    if (!keeps()) parts_.clear();
  });
  if (keeps()) return;
  remake_ = [blocks = std::move(blocks), rule, limits = limits_](const MeshTaker& take) {
    platform::trimHeap();
    meshInParts(blocks, rule, limits, take);
  };
}

void PartedMesh::count(const Mesh& part) {
  vertices_ += part.vertices.size();
  triangles_ += part.triangles.size();
  if (part.vertices.empty()) return;
  const Bounds bounds = boundsOf(part);
  bounds_.take(bounds.min_m);
  bounds_.take(bounds.max_m);
}

void PartedMesh::forEachPart(const std::function<void(const Mesh&)>& visit) const {
  if (remake_) remake_(visit);
  for (const Mesh& part : parts_) visit(part);
}

Mesh PartedMesh::joined(const MemoryBudget& memory, size_t extra_bytes, const std::string& what,
                        const std::string& other_cure) {
  const size_t joining_bytes =
      remake_ ? bytes() + std::min(limits_.window_bytes, bytes()) + streamBytes() : 0;
  memory.require(
      joining_bytes + extra_bytes,
      concat(what, " takes the whole mesh of ", countText(triangles_, "triangle"), ", and so"),
      other_cure);
  if (parts_.size() == 1) return std::move(std::exchange(parts_, {})[0]);
  Mesh mesh;
  mesh.vertices.reserve(vertices_);
  mesh.triangles.reserve(triangles_);
  const MeshTaker append = [&](Mesh part) { appendPart(mesh, std::move(part)); };
  if (remake_) std::exchange(remake_, nullptr)(append);
  for (Mesh& part : std::exchange(parts_, {})) append(std::move(part));
  return mesh;
}

}  // namespace tsdf
