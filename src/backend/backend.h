#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "backend/block_stream.h"
#include "backend/mesh.h"
#include "rules/depth_rule.h"
#include "rules/scan_rule.h"
#include "tsdf/settings.h"

namespace tsdf {

class DeviceAccess;

/// None of these changes a result.
struct BackendOptions {
  /// Frames that a block takes between one load and one store, up to 64. 0 leaves it open.
  int batch_frames = 0;
  /// Room at the start; it grows as needed. 0 leaves it open.
  size_t initial_blocks = 0;
};

/// One bit each in a block's mask.
constexpr int kMaxBatchFrames = 64;

/// How many more bytes a back end may take, when it holds so many.
using FreeBytesRule = std::function<size_t(size_t held_bytes)>;

/// Past its room, a back end gives `spill` the blocks that it has not touched lately, and forgets
/// them. It does so in the midst of a batch too: any part of a sum can be added later.
struct BackendLimit {
  /// Null for no limit.
  FreeBytesRule free_bytes;
  std::function<void(BlockStream&)> spill;
  BlockKey anchor{};
};

/// A mesh that is finished, but may still be in GPU memory. Calling it brings it to the host.
using PendingMesh = std::function<Mesh()>;

/// Holds a volume's blocks and applies the rules to them. Keys are relative to an anchor that the
/// caller keeps. One thread at a time may use it.
class Backend : public Interface {
 public:
  [[nodiscard]] virtual BackendKind kind() const = 0;
  /// The hardware in use, for people.
  [[nodiscard]] virtual std::string description() const = 0;

  /// The most that this process's back ends have had of the GPU's memory.
  [[nodiscard]] virtual size_t peakDeviceBytes() const { return 0; }

  /// Makes host memory quick to upload for as long as the result lives.
  [[nodiscard]] virtual std::shared_ptr<void> pin(std::span<std::byte> memory) = 0;

  /// Returns once the input may be changed. The work may go on until finish().
  virtual void integrate(std::span<const DepthView> frames, Pass pass) = 0;
  virtual void integrate(std::span<const ScanView> scans, Pass pass) = 0;
  virtual void finish() = 0;

  /// Adds the sums of blocks with distinct keys to those held. The caller has checked that the keys
  /// are within reach of the anchor and that no weight overflows. Returns when the work is done.
  virtual void add(std::span<const BlockView> blocks, BlockKey anchor) = 0;
  /// Drops all blocks. The CPU frees their memory; the GPU keeps it for the next ones.
  virtual void clear() = 0;
  /// As of the last finish().
  [[nodiscard]] virtual bool isEmpty() const = 0;

  virtual void limit(BackendLimit limit) = 0;
  /// Clears it, and returns how many blocks without colour, up to `blocks`, it will then hold
  /// without spilling any.
  [[nodiscard]] virtual size_t reserve(size_t blocks) = 0;

  /// The stream is valid until the volume changes.
  [[nodiscard]] virtual std::unique_ptr<BlockStream> blocks(BlockKey anchor) = 0;
  /// Null if the mesh might take more than `host_bytes`, or more than the limit leaves of a GPU.
  [[nodiscard]] virtual PendingMesh mesh(BlockKey anchor, const MeshRule& rule,
                                         size_t host_bytes) = 0;

  /// Null unless the block is in host memory. Many threads may call this while nothing changes.
  [[nodiscard]] virtual const Voxel* hostVoxels(PackedKey /*key*/) const { return nullptr; }
  /// Null unless the blocks are on a GPU. It lives as long as the back end.
  [[nodiscard]] virtual DeviceAccess* deviceAccess() { return nullptr; }
};

}  // namespace tsdf
