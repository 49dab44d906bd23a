#pragma once

#include "base/memory_budget.h"
#include "core/mesher.h"
#include "core/summary.h"

namespace tsdf {

/// A mesh of any size, as the parts that meshInParts() gives. They are kept if they fit in memory,
/// and otherwise are made again for each reader.
class PartedMesh {
 public:
  explicit PartedMesh(Mesh whole);
  /// Meshes the volume once, to learn its size. The source must outlive this.
  PartedMesh(BlockSource blocks, const MeshRule& rule, size_t room_bytes);

  [[nodiscard]] uint64_t vertices() const { return vertices_; }
  [[nodiscard]] uint64_t triangles() const { return triangles_; }
  [[nodiscard]] const Bounds& bounds() const { return bounds_; }
  [[nodiscard]] size_t bytes() const { return meshBytes(vertices_, triangles_); }

  void forEachPart(const std::function<void(const Mesh&)>& visit) const;
  /// Leaves this one with no parts. First it throws as MemoryBudget::require() does, unless there
  /// is room for the mesh and `extra_bytes`. `what` needs them.
  [[nodiscard]] Mesh joined(const MemoryBudget& memory, size_t extra_bytes, const std::string& what,
                            const std::string& other_cure);

 private:
  void count(const Mesh& part);

  uint64_t vertices_ = 0;
  uint64_t triangles_ = 0;
  Bounds bounds_;
  std::vector<Mesh> parts_;
  /// Null if the parts are kept.
  std::function<void(const MeshTaker&)> remake_;
  MeshLimits limits_;
};

}  // namespace tsdf
