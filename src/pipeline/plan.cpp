#include "pipeline/plan.h"

#include "core/settings.h"
#include "pipeline/scan_loader.h"

namespace tsdf {
namespace {

DepthRange chooseRange(const Dataset& dataset, const InputOptions& input) {
  const DepthRange range{input.min_depth_m.value_or(dataset.default_range.min_m),
                         input.max_depth_m.value_or(dataset.default_range.max_m)};
  if (range.min_m >= 0 && range.min_m <= range.max_m) return range;
  throw InputError(concat(dataset.path, ": the range would be from ", range.min_m, " to ",
                          range.max_m, " m. Give a --min-depth from 0 up to --max-depth."));
}

/// It looks at the whole dataset, so that every choice of frames gets the same grid.
double defaultVoxelM(const Dataset& dataset) {
  if (dataset.default_voxel_m > 0) return dataset.default_voxel_m;
  LoadedScan scan;
  for (size_t i = 0; i < dataset.frames.size() && scan.points_m.empty(); ++i) {
    if (dataset.frames[i].skip_reason.empty())
      loadScan({&dataset, &dataset.frames[i], {}, false}, scan);
  }
  return voxelSizeForSpacing(scan);
}

void chooseFrames(const Dataset& dataset, const InputOptions& input, const Observer& observer,
                  FusionPlan& plan) {
  const std::vector<size_t> chosen = input.frames.indices(dataset.frames.size());
  if (chosen.empty()) {
    throw InputError(concat(dataset.path, ": --frames chooses none of its ",
                            countText(dataset.frames.size(), "frame"), ". They count from 0."));
  }
  const size_t earlier_jobs = plan.jobs.size();
  for (const size_t index : chosen) {
    const FrameSource& source = dataset.frames[index];
    if (source.skip_reason.empty()) {
      plan.jobs.push_back({&dataset, &source, plan.ranges.back(), input.color});
    } else {
      ++plan.frames_skipped;
      observer.warn(concat(source.file, ": skipped: ", source.skip_reason));
    }
  }
  if (plan.jobs.size() > earlier_jobs) return;
  const FrameSource& first = dataset.frames[chosen.front()];
  throw InputError(concat(dataset.path, ": every frame was skipped, such as ",
                          first.file.filename(), ": ", first.skip_reason, ". Check the poses."));
}

}  // namespace

FusionPlan planFusion(const FusionOptions& options, const Observer& observer) {
  FusionPlan plan;
  double default_voxel_m = 0;
  for (const InputOptions& input : options.inputs) {
    const Dataset& dataset = *plan.datasets.emplace_back(
        std::make_shared<Dataset>(openDataset(input.path, input.dataset)));
    for (const std::string& warning : dataset.warnings) observer.warn(warning);
    plan.ranges.push_back(chooseRange(dataset, input));
    chooseFrames(dataset, input, observer, plan);
    // The coarsest, since a street at a room's resolution would not fit.
    if (!options.voxel_size_m) default_voxel_m = std::max(default_voxel_m, defaultVoxelM(dataset));
  }
  plan.settings =
      completed({options.voxel_size_m.value_or(default_voxel_m), options.truncation_m.value_or(0),
                 options.weighting.value_or(Weighting::kConstant),
                 options.cloud_method.value_or(CloudMethod::kSurface)});
  return plan;
}

}  // namespace tsdf
