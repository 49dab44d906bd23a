#pragma once

#include <optional>

#include "backend/backend.h"
#include "blocks/spill.h"
#include "blocks/volume_sum.h"
#include "frames/ledger.h"
#include "tsdf/errors.h"

namespace tsdf {

/// A back end's blocks, and any that it has spilled, with the checks and the ledger that are the
/// same for every back end. One thread at a time may use it.
class SparseVolume {
 public:
  /// `weight_limit` is the most weight that a voxel may reach.
  SparseVolume(const VolumeSettings& settings, std::unique_ptr<Backend> backend,
               uint32_t weight_limit = kMaxWeight);

  /// Returns once the images may be changed. If a frame is not valid it throws InputError and
  /// changes nothing. Before a frame that could overflow a voxel it throws WeightOverflow, and the
  /// volume holds the frames that the ledger lists.
  void integrate(std::span<const DepthFrame> frames, Pass pass = Pass::kAdd);
  void integrate(std::span<const ScanFrame> scans, Pass pass = Pass::kAdd);

  /// Adds another volume's sums and ledger. Throws InputError, with nothing changed, unless the
  /// settings agree. After any later error the volume holds a part of the sums, and must be
  /// cleared.
  void add(const VolumeHeader& header, BlockStream& blocks);
  /// Drops all frames, and any spill and limit. It keeps the settings.
  void clear();

  /// Clears the volume. From then on it is what `spill` holds, which are the frames of `ledger`,
  /// and its back end keeps within `room`. No frame can be removed from it.
  void spillInto(std::shared_ptr<Spill> spill, FreeBytesRule room, Ledger ledger = {});
  [[nodiscard]] bool hasSpilled() const;
  /// Moves all blocks to the disk.
  void flush();
  /// After flush(): lets Pass::kCarve add to the first of these stored blocks, as many as fit,
  /// until the next flush(). Returns how many. None of their sums is read back.
  size_t standInFor(std::span<const BlockKey> keys);

  /// For a part of a carved volume, though no frame may have reached it.
  void markCarved() { header_.carved = true; }

  [[nodiscard]] const VolumeHeader& header() const { return header_; }
  [[nodiscard]] Backend& backend() const { return *backend_; }
  /// What the back end's keys are relative to. The first frame sets it.
  [[nodiscard]] std::optional<BlockKey> anchor() const { return anchor_; }

  /// Valid until the volume changes.
  [[nodiscard]] std::unique_ptr<BlockStream> blocks() const;
  /// `min_weight` is in full observations. Null if blocks were spilled, or as for Backend::mesh().
  [[nodiscard]] PendingMesh mesh(double min_weight = 0, size_t host_bytes = SIZE_MAX) const;

 private:
  template <typename Frame>
  void integrateFrames(std::span<const Frame> frames, Pass pass);
  /// Returns the anchor, which is `key` unless there was one.
  BlockKey anchorAt(BlockKey key);
  void requireFused(std::span<const FrameRecord> records) const;
  void record(const FrameRecord& frame, Pass pass);
  /// Measures the heaviest voxel, and throws unless it has room for `weight` more.
  void requireRoomFor(uint64_t weight);

  VolumeHeader header_;
  std::unique_ptr<Backend> backend_;
  std::optional<BlockKey> anchor_;
  uint32_t weight_limit_;
  /// No voxel is heavier. This spares the kernels a check on every addition.
  uint64_t weight_bound_ = 0;
  std::shared_ptr<Spill> spill_;
  FreeBytesRule room_;
  std::vector<BlockView> stand_ins_;
};

}  // namespace tsdf
