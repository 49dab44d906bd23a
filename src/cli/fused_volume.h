#pragma once

#include "io/volume_file.h"
#include "pipeline/fusion.h"

namespace tsdf {

/// The volume that --resume names.
class ResumedVolume {
 public:
  /// Fills in the settings that `options` leaves open. Throws InputError if they cannot be added to
  /// the stored volume, so that no frame is fused in vain.
  ResumedVolume(const Path& path, FusionOptions& options);

  void requireFits(const FusionPlan& plan) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const VolumeFile& file() const { return file_; }

 private:
  std::string name_;
  VolumeFile file_;
};

/// What a run ends with: its own frames, plus those of a resumed volume if there is one.
class FusedVolume {
 public:
  FusedVolume(const SparseVolume& fresh, const ResumedVolume* resumed, const Observer& observer);

  [[nodiscard]] const VolumeHeader& header() const {
    return resumed_ != nullptr ? sum_ : fresh_.header();
  }
  [[nodiscard]] bool isResumed() const { return resumed_ != nullptr; }
  [[nodiscard]] std::unique_ptr<BlockStream> blocks() const;
  [[nodiscard]] Mesh mesh(double min_weight) const;

 private:
  const SparseVolume& fresh_;
  const ResumedVolume* resumed_;
  VolumeHeader sum_;
};

}  // namespace tsdf
