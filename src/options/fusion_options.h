#pragma once

#include "base/observer.h"
#include "datasets/dataset.h"
#include "map/map.h"
#include "options/frame_slice.h"
#include "options/option_values.h"

namespace tsdf {

/// One dataset, and what to take from it.
struct InputOptions {
  Path path;
  DatasetOptions dataset{};
  std::optional<double> min_depth_m{};
  std::optional<double> max_depth_m{};
  FrameSlice frames{};
  TimeRange times{};
  bool color = true;
  /// The dataset's options as text, for the checkpoint's hash.
  std::string as_given{};
};

/// One of `count` equal shares of a run's frames. Each holds consecutive frames, since neighbours
/// see the same blocks.
struct Shard {
  size_t index = 0;
  size_t count = 1;

  template <typename Item>
  [[nodiscard]] std::span<const Item> of(std::span<const Item> all) const {
    const size_t first = all.size() * index / count;
    return all.subspan(first, all.size() * (index + 1) / count - first);
  }
};

/// What the user asks of a fusion and of its map. What is not set comes from the datasets.
struct FusionOptions : MapOptions {
  std::vector<InputOptions> inputs;
  std::optional<double> voxel_size_m;
  std::optional<double> truncation_m;
  std::optional<Weighting> weighting;
  std::optional<CloudMethod> cloud_method;
  std::optional<Region> region;
  std::optional<double> reference_depth_m;
  bool free_space = false;
  bool carve = false;
  bool track = false;
  bool refine = false;
  Path save_poses;
  /// These take the place of the datasets' default ranges.
  std::optional<DepthRange> image_range;
  std::optional<DepthRange> scan_range;

  std::optional<Shard> shard;

  /// The checkpoint's folder, if there is to be one.
  Path checkpoint;
  double checkpoint_interval_s = 0;
};

constexpr Option kSavePosesOption{"save-poses", "FILE",
                                  "write the poses: .tum, .kitti, or else 16 numbers a line"};

/// The options that decide a volume's content. A dataset's own file and a suite may set these, so
/// none of them may name an output.
std::vector<OptionGroup> fusionOptionGroups();
/// The one of those groups that is only for point clouds.
OptionGroup cloudOptions();
/// The options that never change a result.
OptionGroup machineOptions();

/// Warns that each option of the group that is set does nothing, and gives `reason`.
void warnOfUnusedOptions(const OptionValues& values, const OptionGroup& group,
                         const Message& reason, const Observer& observer);

/// Warns of the options for images or for clouds, if there are none of those.
void warnOfOptionsForOtherFrames(const OptionValues& values, bool has_images, bool has_scans,
                                 const Observer& observer);

/// A dataset's own tsdf_fuse.yaml fills in the options that `values` does not set.
FusionOptions readFusionOptions(const std::vector<Path>& datasets, const OptionValues& values);

}  // namespace tsdf
