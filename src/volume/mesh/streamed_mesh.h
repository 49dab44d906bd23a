#pragma once

#include "base/memory_budget.h"
#include "volume/mesh/crumbs.h"
#include "volume/mesh/mesher.h"

namespace tsdf {

/// A mesh of any size, as the parts that meshInParts() gives. They are kept if they fit in memory,
/// and otherwise are made again for each reader.
class StreamedMesh {
 public:
  /// Both drop crumbs if the rule marks vertices for that.
  explicit StreamedMesh(Mesh whole, const MeshRule& rule = {});
  /// Reads the volume once, to learn the mesh's size. The source must outlive this.
  StreamedMesh(BlockSource blocks, const MeshRule& rule, size_t free_bytes);

  [[nodiscard]] uint64_t vertices() const { return vertices_; }
  [[nodiscard]] uint64_t triangles() const { return triangles_; }
  /// They are known if crumbs were looked for.
  [[nodiscard]] const std::optional<PieceCounts>& pieces() const { return pieces_; }
  /// As farthestCoordinateM(), with the crumbs. If the parts are not kept, it is only good for
  /// telling whether the mesh reaches beyond kFloatReachVoxels.
  [[nodiscard]] double farthestM() const { return farthest_m_; }
  [[nodiscard]] size_t bytes() const { return meshBytes(vertices_, triangles_); }

  void forEachPart(const std::function<void(const Mesh&)>& visit) const;
  /// What joined() takes, with `extra_bytes` for the work on its result.
  [[nodiscard]] size_t bytesToJoin(size_t extra_bytes) const;
  /// Moves all parts into one mesh. First it throws as MemoryBudget::require() does, unless that
  /// mesh and `extra_bytes` fit.
  [[nodiscard]] Mesh joined(const MemoryBudget& memory, size_t extra_bytes, const Message& what,
                            const Message& other_cure);

 private:
  /// The filter has learnt all parts.
  void dropCrumbs(const std::shared_ptr<CrumbFilter>& crumbs);

  uint64_t vertices_ = 0;
  uint64_t triangles_ = 0;
  std::optional<PieceCounts> pieces_;
  double farthest_m_ = 0;
  std::vector<Mesh> parts_;
  /// Meshes the volume again. It is null if the parts are kept.
  std::function<void(const MeshLimits&, const MeshTaker&)> remake_;
  MeshLimits limits_;
};

/// Meshes the volume, and returns the vertices of the crumbs that the rule would have dropped.
std::vector<Double3> findCrumbVertices(const BlockSource& blocks, const MeshRule& rule,
                                       size_t free_bytes);

}  // namespace tsdf
