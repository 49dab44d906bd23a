#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "rules/backend/block_stream.h"
#include "rules/backend/mesh.h"
#include "rules/depth_rule.h"
#include "rules/live/forgetting.h"
#include "rules/poses/alignment.h"
#include "rules/scans/scan_rule.h"
#include "tsdf/settings.h"

namespace tsdf {

class DeviceAccess;
class DistancePages;

/// None of these changes a result.
struct BackendOptions {
  /// Frames that a block takes between one load and one store, up to 64. 0 picks a default.
  int batch_frames = 0;
  /// The capacity at the start, which grows as needed. 0 picks a default.
  size_t initial_blocks = 0;
};

/// Each frame of a batch has one bit in a block's mask.
constexpr int kMaxBatchFrames = 64;

/// Says how many more bytes a back end may take, given how many it holds.
using FreeBytesRule = std::function<size_t(size_t held_bytes)>;

/// At its limit, a back end gives `spill` the blocks that it has not touched lately, and forgets
/// them. It may do so in the middle of a batch, since any part of a sum can be added later.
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
  /// Names the hardware in use, for reports.
  [[nodiscard]] virtual std::string description() const = 0;

  /// The host memory that the blocks take. Any thread may call this.
  [[nodiscard]] virtual size_t hostBytes() const { return 0; }
  /// The most GPU memory that this process's back ends have held.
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
  /// Whether it holds no blocks, as of the last finish().
  [[nodiscard]] virtual bool isEmpty() const = 0;

  virtual void limit(BackendLimit limit) = 0;
  /// Drops all blocks, and returns how many without colour, up to `blocks`, will then fit
  /// unspilled.
  [[nodiscard]] virtual size_t reserve(size_t blocks) = 0;

  /// All blocks, or if `keys` is not null those among them. The stream is valid until a change.
  [[nodiscard]] virtual std::unique_ptr<BlockStream> blocks(BlockKey anchor,
                                                            const BlockKeys* keys) = 0;
  /// The number of the next batch. Each block remembers the last batch that changed it.
  [[nodiscard]] virtual uint64_t nextBatch() = 0;
  /// The blocks that were changed by that batch or a later one, in any order.
  [[nodiscard]] virtual std::vector<PackedKey> changedSince(uint64_t batch) = 0;
  /// Applies the rule to those blocks, as one batch. Returns the ones that it finds or leaves
  /// empty.
  [[nodiscard]] virtual std::vector<PackedKey> forget(const ForgetRule& rule,
                                                      uint64_t first_batch) = 0;
  /// Frees the blocks for reuse. Keys that are not held are ignored.
  virtual void erase(std::span<const PackedKey> keys) = 0;

  /// Null if the mesh might take more than `host_bytes`, or more than the limit leaves of a GPU.
  [[nodiscard]] virtual PendingMesh mesh(BlockKey anchor, const MeshRule& rule,
                                         size_t host_bytes) = 0;

  /// One patch for each key, in their order. Those with no surface are empty.
  [[nodiscard]] virtual MeshPatches patches(std::span<const PackedKey> keys, BlockKey anchor,
                                            const MeshRule& rule) = 0;
  /// The back end must outlive the result.
  [[nodiscard]] virtual std::unique_ptr<DistancePages> makeDistancePages() = 0;

  /// Aligns the probes to the blocks that it holds.
  [[nodiscard]] virtual AlignmentResult align(const AlignmentGrid& grid,
                                              std::span<const Probe> probes,
                                              const AlignmentTask& task) = 0;

  /// Null unless the block is in host memory. Many threads may call this while nothing changes.
  [[nodiscard]] virtual const Voxel* hostVoxels(PackedKey /*key*/) const { return nullptr; }
  /// Null unless the blocks are on a GPU. It lives as long as the back end.
  [[nodiscard]] virtual DeviceAccess* deviceAccess() { return nullptr; }
};

}  // namespace tsdf
