#pragma once

#include "base/memory_budget.h"
#include "volume/map/block_follower.h"
#include "volume/raycast/ray_scene.h"
#include "volume/raycast/viewpoint.h"

namespace tsdf {

/// A ray scene that holds the blocks that have been in view, until they change.
class LazyScene {
 public:
  explicit LazyScene(const MeshRule& rule) : rule_(rule), editor_(rule.voxel_size_m, {}) {}

  [[nodiscard]] const MeshRule& rule() const { return rule_; }
  [[nodiscard]] size_t hostBytes() { return arrayBytes(editor_.scene().blocks); }

  /// Drops what has changed, and finds the blocks that the view lacks. Returns the memory that
  /// cast() will take for them.
  size_t look(const SparseVolume& volume, const Viewpoint& viewpoint);

  struct Picture {
    /// Empty if there is no surface.
    std::span<const RayPixel> pixels;
    const Float3* normals = nullptr;
  };
  /// Casts the rays of the last look(). The result is valid until the next call.
  Picture cast(const SparseVolume& volume);

 private:
  void addLacking(const SparseVolume& volume);

  MeshRule rule_;
  BlockFollower blocks_;
  SceneEditor editor_;
  std::unique_ptr<RayCaster> host_caster_;
  std::unique_ptr<RayCaster> device_caster_;
  /// The blocks whose surface, if any, the scene holds.
  BlockSet known_;
  RayCamera camera_{};
  std::vector<PackedKey> lacking_;
  BlockKeys to_read_;
};

}  // namespace tsdf
