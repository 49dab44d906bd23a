#pragma once

#include <span>

#include "base/array.h"
#include "base/interface.h"
#include "rules/ray_cast.h"
#include "tsdf/settings.h"

namespace tsdf {

/// A volume's surface, laid out for RayTracer.
struct RayScene {
  double voxel_size_m = 0;
  /// The block that holds cell 0.
  BlockKey anchor{};
  std::vector<RayGroup> groups;
  /// Some of the tables and blocks may be unused.
  std::vector<GroupTable> tables;
  Array<SurfaceBlock> blocks;

  [[nodiscard]] RayTracer tracer() const {
    VoxelBox keys{groups.empty() ? Int3{} : groups[0].key, groups.empty() ? Int3{} : groups[0].key};
    for (const RayGroup& group : groups)
      keys = {lesserEach(keys.first, group.key), greaterEach(keys.last, group.key)};
    constexpr int kSide = RayTracer::kGroupSide;
    return {groups.data(),
            static_cast<int32_t>(groups.size()),
            tables.data(),
            blocks.data(),
            {keys.first * kSide, keys.last * kSide + Int3{kSide - 1, kSide - 1, kSide - 1}}};
  }
};

/// The numbers of a scene's tables and blocks that were written.
struct SceneEdits {
  std::vector<int32_t> tables;
  std::vector<int32_t> blocks;
};

/// Makes pictures of one scene. Every back end gives the same bits. One thread at a time may use
/// it.
class RayCaster : public Interface {
 public:
  [[nodiscard]] virtual BackendKind kind() const = 0;

  /// The pixels by rows, in host memory, valid until the next call.
  virtual std::span<const RayPixel> cast(const RayCamera& camera) = 0;
  /// The last cast's normals, if its camera asked for them. They are set only where a ray hit.
  [[nodiscard]] virtual const Float3* normals() const = 0;
  /// Takes up the changes to the scene.
  virtual void update(const RayScene& scene, const SceneEdits& edits) = 0;
};

}  // namespace tsdf
