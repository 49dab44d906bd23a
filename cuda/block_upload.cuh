#pragma once

#include <array>

#include "cuda/block_table.cuh"

namespace tsdf::cuda {

/// Adds blocks from the host to those on the device.
class BlockUpload {
 public:
  struct Chunk;

  /// Needs distinct keys, and no batch that is unsettled. Returns when the work is done.
  void add(std::span<const BlockView> added, BlockKey anchor, DeviceBlocks& blocks,
           const Stream& stream);

 private:
  /// The host fills one while the device reads the other. They are pinned on first use.
  std::array<std::shared_ptr<Chunk>, 2> chunks_;
};

}  // namespace tsdf::cuda
