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
  Int3 size{};
  std::vector<Int3> group_keys;
  std::vector<int32_t> group_blocks;
  Array<SurfaceBlock> blocks;
  /// The key of each block, relative to the anchor.
  std::vector<BlockKey> keys;
};

/// Makes pictures of one scene. Every back end gives the same bits. One thread at a time may use
/// it.
class RayCaster : public Interface {
 public:
  [[nodiscard]] virtual BackendKind kind() const = 0;

  /// The pixels by rows, in host memory, valid until the next call.
  virtual std::span<const RayPixel> cast(const RayCamera& camera) = 0;
};

}  // namespace tsdf
