#pragma once

#include <optional>

#include "backend/backend.h"
#include "core/ledger.h"
#include "tsdf/errors.h"

namespace tsdf {

/// A voxel has no room for more weight.
class WeightOverflow : public ResourceError {
 public:
  using ResourceError::ResourceError;
};

/// A volume in memory: a back end's blocks, with the checks and the ledger that are the same for
/// every back end. One thread at a time may use it.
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
  /// Drops all frames and keeps the settings.
  void clear();

  [[nodiscard]] const VolumeHeader& header() const { return header_; }
  [[nodiscard]] Backend& backend() const { return *backend_; }
  /// What the back end's keys are relative to. The first frame sets it.
  [[nodiscard]] std::optional<BlockKey> anchor() const { return anchor_; }

  /// Valid until the volume changes.
  [[nodiscard]] std::unique_ptr<BlockStream> blocks() const;
  /// `min_weight` is in full observations.
  [[nodiscard]] PendingMesh mesh(double min_weight = 0) const;

 private:
  template <typename Frame>
  void integrateFrames(std::span<const Frame> frames, Pass pass);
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
};

}  // namespace tsdf
