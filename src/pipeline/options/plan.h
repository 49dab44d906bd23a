#pragma once

#include "base/observer.h"
#include "base/outputs.h"
#include "io/datasets/frame_loader.h"
#include "pipeline/options/fusion_options.h"

namespace tsdf {

/// The noise of a dataset's depth images, and how it is known. Both are empty if none is used.
struct DatasetNoise {
  double at_1_m = 0;
  std::string origin;
};

/// A fusion with everything decided.
struct FusionPlan {
  /// The datasets are shared, so that the jobs' pointers stay valid in a copy of the plan.
  std::vector<std::shared_ptr<const Dataset>> datasets;
  /// The depth range of each dataset.
  std::vector<DepthRange> ranges;
  /// The same for the noise, once settleNoise() has run.
  std::vector<DatasetNoise> noises;
  VolumeSettings settings;
  /// Whether the region and the voxel size were chosen for an object, as far as they were not
  /// given.
  bool is_fitted_to_object = false;
  /// If it is set, poses are fitted only to the readings in it.
  std::optional<Region> followed_region;
  std::vector<FrameJob> jobs;
  /// The frames that setAsideHeldOut() has taken out of the jobs, or null if there are none.
  std::shared_ptr<const FusionPlan> held_out;
  /// Chosen frames that their dataset marks as unusable.
  size_t frames_skipped = 0;
  /// The process's peak memory, if listing the frames raised it, and else 0.
  size_t listing_peak_bytes = 0;
  /// Whether the colour camera has been held against the photos.
  bool has_checked_color_camera = false;
  /// The cache that all the datasets share.
  std::shared_ptr<DecodeCache> cache;

  [[nodiscard]] bool hasScans() const;
  [[nodiscard]] bool hasImages() const;
};

/// Throws InputError if an output is a file of one of the datasets. Frames that the run leaves out
/// count too.
void protectInputs(const FusionPlan& plan, const OutputCheck& outputs);

/// Gives the jobs their dataset's noise, which is measured unless the options state it. Call it
/// when the poses are final.
void settleNoise(FusionPlan& plan);

/// Is told the jobs so far, each time that a dataset has been listed and is yet to be surveyed.
using ListingHook = std::function<void(std::span<const FrameJob>)>;

/// Opens the datasets, fills in the defaults and chooses the frames. Throws InputError.
FusionPlan planFusion(const FusionOptions& options, const Observer& observer = {},
                      const ListingHook& after_listing = {});

}  // namespace tsdf
