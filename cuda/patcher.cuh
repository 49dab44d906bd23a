#pragma once

#include <array>

#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// Meshes single blocks, and hands the patches over in the pinned memory that they were sent to.
class Patcher {
 public:
  /// A block to mesh, and where the kernel has put its vertices and then its triangles.
  struct alignas(16) Order {
    PackedKey key;
    uint32_t first_word;
    uint16_t vertices;
    uint16_t triangles;
  };

  /// As Backend::patches().
  MeshPatches make(const BlockTable& table, std::span<const PackedKey> keys, BlockKey anchor,
                   const MeshRule& rule, const Stream& stream);

 private:
  /// One of the buffers that the caller no longer holds, or else a new one.
  PinnedArray<uint4>& unusedBuffer();

  PinnedArray<Order> orders_;
  /// A caller mostly holds the last patches while it asks for the next.
  std::array<PinnedArray<uint4>, 2> buffers_;
  DeviceArray<uint4> words_;
  DeviceArray<uint32_t> used_words_;
};

}  // namespace tsdf::cuda
