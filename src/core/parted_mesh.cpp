#include "core/parted_mesh.h"

#include <utility>

#include "core/mesh_edits.h"

namespace tsdf {
namespace {

/// Parts take whole huge pages, and so a little more than their bytes.
constexpr size_t kMaxPartBytes = size_t{64} << 20;

}  // namespace

PartedMesh::PartedMesh(Mesh whole) {
  count(whole);
  parts_.push_back(std::move(whole));
}

PartedMesh::PartedMesh(BlockSource blocks, const MeshRule& rule, size_t room_bytes)
    : limits_{room_bytes / 3, std::min(kMaxPartBytes, room_bytes / 32)} {
  size_t kept_bytes = 0;
  const auto keeps = [&] { return kept_bytes <= room_bytes / 8 * 3; };
  meshInParts(blocks, rule, limits_, [&](Mesh part) {
    count(part);
    kept_bytes += arrayBytes(part.vertices) + arrayBytes(part.triangles);
    parts_.push_back(std::move(part));
    if (!keeps()) parts_.clear();
  });
  if (keeps()) return;
  remake_ = [blocks = std::move(blocks), rule, limits = limits_](const MeshTaker& take) {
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
  const size_t joining_bytes = remake_ ? bytes() + limits_.window_bytes / 2 * 3 : 0;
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
