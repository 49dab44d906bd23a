#pragma once

#include "backend/backend.h"
#include "datasets/dataset.h"
#include "pipeline/frame_slice.h"
#include "pipeline/option_values.h"

namespace tsdf {

/// One dataset, and what to take from it.
struct InputOptions {
  Path path;
  DatasetOptions dataset{};
  std::optional<double> min_depth_m{};
  std::optional<double> max_depth_m{};
  FrameSlice frames{};
  bool color = true;
};

/// What the user asks of a fusion. What is left open comes from the datasets.
struct FusionOptions {
  std::vector<InputOptions> inputs;
  std::optional<double> voxel_size_m;
  std::optional<double> truncation_m;
  std::optional<Weighting> weighting;
  std::optional<CloudMethod> cloud_method;
  bool carve = false;
  BackendKind backend = BackendKind::kAuto;
  BackendOptions tuning;
};

/// The options that decide a volume's content.
std::vector<OptionGroup> fusionOptionGroups();
/// The one of those groups that is only for point clouds.
OptionGroup cloudOptions();
/// Those that never change a result.
OptionGroup machineOptions();

/// A dataset's own tsdf_fuse.yaml fills in what `values` leaves open.
FusionOptions readFusionOptions(const std::vector<Path>& datasets, const OptionValues& values);

}  // namespace tsdf
