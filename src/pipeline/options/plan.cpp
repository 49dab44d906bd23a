#include "pipeline/options/plan.h"

#include "base/platform.h"
#include "io/datasets/noise_survey.h"
#include "pipeline/options/dataset_defaults.h"
#include "pipeline/options/frame_choice.h"
#include "pipeline/options/still_parts.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

/// Refuses the mistakes that show only when several datasets are given at once.
void requireConsistent(const FusionPlan& plan) {
  size_t unplaced = 0;
  for (const auto& dataset : plan.datasets) {
    const Dataset& first = *plan.datasets.front();
    const std::optional<Path>& poses = dataset->options.poses;
    const bool is_lone_cloud = dataset->scans && dataset->frames.size() == 1;
    if (dataset->path != first.path && poses && poses == first.options.poses &&
        (is_lone_cloud || dataset->layout != first.layout)) {
      throw InputError(Message(dataset->path, ": {poses} would place both this and ", first.path,
                               ". Put clouds in one folder, or name each dataset's poses in a "
                               "tsdf_fuse.yaml beside it."));
    }
    const CloudOptions scans = dataset->scans.value_or(CloudOptions{});
    if (is_lone_cloud && !scans.has_poses && !scans.frame && !dataset->options.extrinsic &&
        ++unplaced > 1) {
      throw InputError(Message(
          dataset->path,
          ": there are several clouds but no poses, so they would pile up at the origin. Name "
          "their folder, with {poses}; or pass {cloud-frame world} if they are in world "
          "coordinates already."));
    }
  }
}

void requireConfidenceToWeigh(const Dataset& dataset) {
  const auto has_confidence = [](const FrameSource& frame) { return !frame.confidence.empty(); };
  if (!dataset.options.full_confidence || dataset.scans ||
      std::ranges::any_of(dataset.frames, has_confidence))
    return;
  throw InputError(Message(dataset.path,
                           ": {full-confidence} is set, but there are no confidence images. Name "
                           "their folder with {confidence}."));
}

}  // namespace

bool FusionPlan::hasScans() const {
  return std::ranges::any_of(datasets,
                             [](const auto& dataset) { return dataset->scans.has_value(); });
}

bool FusionPlan::hasImages() const {
  return std::ranges::any_of(datasets, [](const auto& dataset) { return !dataset->scans; });
}

void protectInputs(const FusionPlan& plan, const OutputCheck& outputs) {
  outputs.protectWhatWasRead();
  for (const auto& dataset : plan.datasets) {
    outputs.protect(dataset->path);
    outputs.protect(dataset->pose_file);
    for (const Path& container : dataset->files->containers()) outputs.protect(container);
    for (const FrameSource& frame : dataset->frames) {
      for (const Path* file : {&frame.file, &frame.color, &frame.mask, &frame.confidence})
        outputs.protect(*file);
    }
  }
}

void settleNoise(FusionPlan& plan) {
  plan.noises.resize(plan.datasets.size());
  for (size_t i = 0; i < plan.datasets.size(); ++i) {
    const Dataset& dataset = *plan.datasets[i];
    const auto first = std::ranges::find(plan.jobs, &dataset, &FrameJob::dataset);
    if (first == plan.jobs.end() || dataset.scans || !first->by_sensor) continue;
    const std::optional<double> given_m = dataset.options.noise_m;
    const std::optional<double> noise_m = given_m ? given_m : measureNoise(*first);
    plan.noises[i] = {noise_m.value_or(defaultNoiseM(plan.settings.voxel_size_m)),
                      given_m   ? "as given"
                      : noise_m ? "measured where frames overlap"
                                : "assumed, since no two views overlap"};
    for (FrameJob& job : plan.jobs) {
      if (job.dataset == &dataset) job.noise_m = noise_m.value_or(0);
    }
  }
}

FusionPlan planFusion(const FusionOptions& options, const Observer& observer,
                      const ListingHook& after_listing) {
  FusionPlan plan;
  plan.settings = static_cast<const VolumeSettings&>(options);
  if (!options.find_object) plan.followed_region = options.region;
  const size_t earlier_peak_bytes = platform::peakMemoryBytes();
  double default_voxel_m = options.least_default_voxel_m;
  plan.cache =
      std::make_shared<DecodeCache>(std::min(options.memory.limitBytes() / 32, 512 * kMegabyte));
  for (auto [path, input] : options.inputs) {
    input.cache = plan.cache;
    input.scratch = options.scratch;
    const auto opened = std::make_shared<Dataset>(openDataset(path, input));
    Dataset& dataset = *opened;
    plan.datasets.push_back(opened);
    deriveDefaults(dataset, input, options, observer);
    for (const std::string& warning : dataset.warnings) observer.warn(warning);
    plan.ranges.push_back(chooseRange(dataset, input, options));
    chooseFrames(dataset, input, observer, plan);
    if (after_listing) after_listing(plan.jobs);
    allowForWhatStaysInView(dataset, options, observer, plan);
    allowForRim(dataset);
    // The coarsest default wins, since a street at a room's resolution would not fit in memory.
    if (options.voxel_size_m == 0)
      default_voxel_m = std::max(default_voxel_m, defaultVoxelM(dataset));
    requireConfidenceToWeigh(dataset);
  }
  requireConsistent(plan);
  checkHoldOut(plan);
  if (platform::peakMemoryBytes() > earlier_peak_bytes)
    plan.listing_peak_bytes = platform::peakMemoryBytes();
  if (options.voxel_size_m == 0) plan.settings.voxel_size_m = default_voxel_m;
  plan.settings = validated(plan.settings);
  const bool by_sensor = options.weighting == Weighting::kSensor;
  for (FrameJob& job : plan.jobs) {
    job.purpose = options.free_space ? Purpose::kClearing : Purpose::kFusing;
    job.by_sensor = by_sensor;
  }
  if (options.given.has("noise") && !by_sensor)
    observer.warn(Message("{noise} does nothing with {weighting constant}"));
  return plan;
}

}  // namespace tsdf
