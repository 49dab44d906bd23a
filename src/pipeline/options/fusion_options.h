#pragma once

#include "io/datasets/dataset.h"
#include "tsdf/options.h"
#include "volume/map/map.h"

namespace tsdf {

/// One dataset, and how to read it.
struct DatasetInput {
  Path path;
  DatasetOptions dataset{};
};

/// The consecutive items that a shard takes. Neighbouring frames see the same blocks.
template <typename Item>
std::span<const Item> shareOf(const Shard& shard, std::span<const Item> all) {
  const size_t first = all.size() * shard.index / shard.count;
  return all.subspan(first, all.size() * (shard.index + 1) / shard.count - first);
}

/// What a fusion is asked for, once each dataset's own file has had its say.
struct FusionOptions : MapOptions, VolumeOptions {
  std::vector<DatasetInput> inputs;
  GivenOptions given;

  bool track = false;
  bool refine = false;
  Path save_poses;
  /// A voxel size that is chosen to suit the datasets is at least this.
  double least_default_voxel_m = 0;
  /// These take the place of the datasets' default ranges.
  std::optional<DepthRange> image_range;
  std::optional<DepthRange> scan_range;
  std::optional<Shard> shard;
  /// The checkpoint's folder, if there is to be one.
  Path checkpoint;
  double checkpoint_interval_s = 0;
};

/// A dataset's own tsdf_fuse.yaml fills in the options that were not given. Of the map's options,
/// this sets only the back end.
FusionOptions resolveFusion(const std::vector<Path>& datasets, const FuseOptions& asked);

/// The same for datasets that are only to be read.
FusionOptions resolveReading(const std::vector<Path>& datasets, const InputOptions& reading,
                             const GivenOptions& given);

}  // namespace tsdf
