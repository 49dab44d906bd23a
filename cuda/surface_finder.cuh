#pragma once

#include "cuda/block_table.cuh"
#include "rules/backend/device_access.h"

namespace tsdf::cuda {

/// Makes SurfaceBlocks where the voxels lie, and brings only those to the host.
class SurfaceFinder {
 public:
  struct Order {
    PackedKey key;
    bool is_crossed;
    SurfaceBlock block;
  };

  /// Implements DeviceAccess::findSurface().
  void find(const BlockTable& table, std::span<const PackedKey> keys, const MeshRule& rule,
            const Stream& stream, const SurfaceTaker& take);

 private:
  std::shared_ptr<Order> orders_;
};

}  // namespace tsdf::cuda
