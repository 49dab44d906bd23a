#pragma once

#include <set>

#include "rules/backend/block_stream.h"
#include "rules/backend/mesh.h"
#include "rules/backend/ray_caster.h"

namespace tsdf {

/// Rays cover this many voxels at most, so that floats can count them.
constexpr double kRayReach = 1 << 24;

/// The surface that the mesher would find by that rule, less the cells that have no vertex but
/// those `left_out_m`. Throws InputError if it spans more than kRayReach.
RayScene makeRayScene(BlockStream& blocks, const MeshRule& rule,
                      std::span<const Double3> left_out_m = {});

/// Changes a scene block by block. Keys are from its anchor.
class SceneEditor {
 public:
  SceneEditor(double voxel_size_m, BlockKey anchor) : scene_{voxel_size_m, anchor, {}, {}, {}} {}

  /// Adds the surface in blocks that it does not hold. The stream has them and their neighbours.
  void add(std::span<const PackedKey> keys, BlockStream& blocks, const MeshRule& rule);
  void put(BlockKey key, const SurfaceBlock& block);
  void remove(BlockKey key);

  [[nodiscard]] RayScene& scene() { return scene_; }
  /// What was written since the last call.
  [[nodiscard]] SceneEdits takeEdits();

 private:
  /// The group of a block, or where it belongs.
  std::vector<RayGroup>::iterator groupOf(BlockKey key);

  RayScene scene_;
  std::set<int32_t> written_tables_;
  std::set<int32_t> written_blocks_;
  std::vector<int32_t> unused_tables_;
  std::vector<int32_t> unused_blocks_;
};

/// The most memory that makeRayScene() takes for a volume of so many blocks.
size_t raySceneBytes(size_t blocks);

}  // namespace tsdf
