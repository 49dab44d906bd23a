#pragma once

#include "run/fusion.h"
#include "store/volume_file.h"

namespace tsdf {

/// The volume that --resume names.
class ResumedVolume {
 public:
  /// Fills in the settings that `options` leaves open. Throws InputError if they cannot be added to
  /// the stored volume, so that no frame is fused in vain.
  ResumedVolume(const Path& path, const Path& output, FusionOptions& options);

  void requireFits(const FusionPlan& plan) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const VolumeFile& file() const { return file_; }

 private:
  std::string name_;
  VolumeFile file_;
};

/// What a run ends with: its own frames, those of the other ranks if there is a team, and those of
/// a resumed volume if there is one.
class FusedVolume {
 public:
  FusedVolume(const SparseVolume& fresh, Communicator* ranks, const ResumedVolume* resumed,
              const Observer& observer);

  [[nodiscard]] const VolumeHeader& header() const {
    return resumed_ != nullptr ? sum_ : fresh_.header();
  }
  [[nodiscard]] bool isResumed() const { return resumed_ != nullptr; }
  /// Whether the run's own frames stored nothing.
  [[nodiscard]] bool addsNothing() const;
  [[nodiscard]] std::unique_ptr<BlockStream> blocks() const;
  /// The back end's mesh, if it has all the blocks and there is room.
  [[nodiscard]] PendingMesh meshInPlace(double min_weight, size_t free_bytes) const;

 private:
  [[nodiscard]] std::unique_ptr<BlockStream> freshBlocks() const;

  const SparseVolume& fresh_;
  Communicator* ranks_;
  const ResumedVolume* resumed_;
  VolumeHeader sum_;
};

}  // namespace tsdf
