#include "pipeline/options/plan.h"

#include "base/platform.h"
#include "io/datasets/frame_survey.h"
#include "io/datasets/noise_survey.h"
#include "io/datasets/rim_survey.h"
#include "io/datasets/view_survey.h"
#include "pipeline/options/frame_slice.h"
#include "pipeline/options/turntable.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

DepthRange chooseRange(const Dataset& dataset, const DatasetOptions& input,
                       const FusionOptions& options) {
  const DepthRange usual =
      (dataset.scans ? options.scan_range : options.image_range).value_or(dataset.default_range);
  const DepthRange range{input.min_depth_m.value_or(usual.min_m),
                         input.max_depth_m.value_or(usual.max_m)};
  if (range.min_m >= 0 && range.min_m <= range.max_m) return range;
  throw InputError(Message(dataset.path, ": the range would be from ", range.min_m, " to ",
                           range.max_m, " m. Give a {min-depth} from 0 up to {max-depth}."));
}

// Defaults come from the whole dataset, so that every choice of frames gets the same grid.

double defaultVoxelM(const Dataset& dataset) {
  if (dataset.default_voxel_m > 0) return dataset.default_voxel_m;
  for (const FrameSource& source : dataset.frames) {
    if (!source.skip_reason.empty()) continue;
    LoadedFrame loaded;
    loadFrame({&dataset, &source, {}, false}, loaded, CacheUse::kKeep);
    if (loaded.scan && !loaded.scan->points_m.empty()) return voxelSizeForSpacing(*loaded.scan);
  }
  return voxelSizeForSpacing({});
}

std::vector<FrameJob> allJobsOf(const Dataset& dataset) {
  std::vector<FrameJob> jobs;
  for (const FrameSource& source : dataset.frames) {
    if (source.skip_reason.empty()) jobs.push_back({&dataset, &source, {}, false});
  }
  return jobs;
}

/// Derives the range of scans whose layout has none. An end that the user gives has the last word.
void deriveScanRange(Dataset& dataset, const DatasetOptions& input, const FusionOptions& options) {
  if (std::isfinite(dataset.default_range.max_m) || options.scan_range ||
      (input.min_depth_m && input.max_depth_m))
    return;
  const DepthRange range = rangeForSweeps(allJobsOf(dataset));
  if (range.max_m > input.min_depth_m.value_or(0)) dataset.default_range.max_m = range.max_m;
  if (range.min_m == 0 || input.min_depth_m ||
      range.min_m >= input.max_depth_m.value_or(range.max_m))
    return;
  dataset.default_range.min_m = range.min_m;
  dataset.notes.push_back(
      concat("the returns within ", range.min_m, " m move with the sensor, so they are left out"));
}

DepthRange rangeToSuit(const DepthSurvey& survey) {
  return {0, roundUpNicely(std::min(1.2 * survey.percentileM(0.95), 4 * survey.percentileM(0.5)))};
}

/// A renderer fills the sky with its far plane. Removes such a plateau from the survey if it lies
/// far behind all else and the range would hold it, and returns its depth.
std::optional<double> removeSky(DepthSurvey& survey) {
  const double far_m = survey.depths_m.back();
  DepthSurvey scene = survey;
  std::erase_if(scene.depths_m, [&](double depth_m) { return depth_m >= 0.99 * far_m; });
  // A plateau of under a third that the range leaves out anyway does no harm.
  const bool is_large = 3 * scene.depths_m.size() <= 2 * survey.depths_m.size();
  const bool is_in_range = far_m <= rangeToSuit(survey).max_m;
  if ((!is_in_range && !is_large) || 100 * scene.depths_m.size() < survey.depths_m.size() ||
      far_m < 4 * scene.percentileM(0.75) || far_m <= rangeToSuit(scene).max_m)
    return std::nullopt;
  if (is_in_range) survey = scene;
  return far_m;
}

/// Derives voxel and range for depths in no known unit. Percentiles ignore outliers.
void deriveDefaults(Dataset& dataset, const DatasetOptions& input, const FusionOptions& options,
                    const Observer& observer) {
  const bool has_range = input.max_depth_m || options.image_range;
  // A resumed run has its range from the volume, but must find the sky again to clear by it.
  const bool needs_grid =
      options.voxel_size_m == 0 || !has_range || (options.free_space && !input.max_depth_m);
  if (!needs_grid) return;
  DepthSurvey survey = surveyDepths(allJobsOf(dataset));
  dataset.default_voxel_m = Dataset().default_voxel_m;
  if (survey.depths_m.empty()) return;
  // A marker for the sky may fill most of an image.
  const double farthest_m = 1000 * survey.percentileM(0.05);
  std::erase_if(survey.depths_m, [&](double depth_m) { return depth_m > farthest_m; });
  // A range that was asked for may take in the far plane, and the voxels must then suit it.
  const double max_m =
      input.max_depth_m.value_or(options.image_range.value_or(DepthRange{0, 0}).max_m);
  const std::optional<double> sky_m =
      max_m < 0.99 * survey.depths_m.back() ? removeSky(survey) : std::nullopt;
  const double median_m = survey.percentileM(0.5);
  dataset.default_voxel_m = roundUpNicely(median_m / 300);
  dataset.default_range = rangeToSuit(survey);
  dataset.has_sky = sky_m.has_value();
  if (sky_m && !has_range) {
    observer.warn(
        Message(dataset.path, ": the readings at ", *sky_m,
                " m lie far behind all else, so they are taken for the sky, and the range ends at ",
                dataset.default_range.max_m, " m. To choose another, pass {max-depth}."));
  }
  dataset.notes.push_back(concat("the default voxel and range suit its median depth, ", median_m));
}

void warnOfStillView(const Dataset& dataset, Double3 change_in_camera_m, const Observer& observer) {
  const auto first = std::ranges::find_if(
      dataset.frames, [](const FrameSource& frame) { return frame.why_no_pose.empty(); });
  const Pose world_from_camera = first != dataset.frames.end() ? first->world_from_sensor : Pose{};
  const Double3 place_m = world_from_camera * change_in_camera_m;
  observer.warn(Message(dataset.path, ": most of the view stands still while the part near ",
                        pointText(floorEach(place_m * 100.0 + Double3{0.5, 0.5, 0.5}) / 100.0),
                        " changes, so {track} will find a still camera. If that part is an "
                        "object on a turntable, put a {region} around it."));
}

/// Leaves out the parts of a robot, and keeps tracking from following a still background. The
/// dataset is the plan's last.
void allowForWhatStaysInView(Dataset& dataset, const FusionOptions& options,
                             const Observer& observer, FusionPlan& plan) {
  const bool tracks_all = dataset.options.track && !options.region;
  if (tracks_all && options.find_object && followTurntable(dataset, plan)) return;
  if (dataset.options.keep_fixed_parts && !tracks_all) return;
  ViewSurvey survey = surveyView(dataset, plan.ranges.back().min_m);
  if (tracks_all && survey.change_in_still_view_m)
    warnOfStillView(dataset, *survey.change_in_still_view_m, observer);
  if (dataset.options.keep_fixed_parts || !survey.fixed_parts) return;
  dataset.fixed_parts = std::make_shared<FixedParts>(*std::move(survey.fixed_parts));
  dataset.notes.push_back(concat("parts in ", fixedText(100 * dataset.fixed_parts->share, 1),
                                 "% of the view, about ",
                                 fixedText(dataset.fixed_parts->depth_m, 2),
                                 " m away, move with the sensor, so they are left out (see ",
                                 asFlag({"keep-fixed-parts"}), ")"));
}

void allowForRim(Dataset& dataset) {
  std::optional<PhotoRim> rim = dataset.options.no_color ? std::nullopt : surveyRim(dataset);
  if (!rim) return;
  dataset.notes.push_back(concat("the photos have a black rim, so ",
                                 fixedText(100 * rim->share(), 1), "% of each colours nothing"));
  dataset.photo_rim = std::make_shared<PhotoRim>(*std::move(rim));
}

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

void keepTimes(const Dataset& dataset, const TimeRange& range, std::vector<size_t>& chosen) {
  if (!range.start_s && !range.stop_s) return;
  if (!std::ranges::all_of(dataset.frames,
                           [](const FrameSource& frame) { return frame.time_s.has_value(); }))
    throw InputError(Message(
        dataset.path, ": its frames have no times for {time-range}. Choose them with {frames}."));
  const auto time_of = [&](size_t index) { return dataset.frames[index].time_s.value_or(0); };
  const double start_s = dataset.start_s.value_or(time_of(0));
  std::erase_if(chosen, [&](size_t index) { return !holds(range, time_of(index), start_s); });
  if (!chosen.empty()) return;
  throw InputError(Message(dataset.path, ": {time-range} chooses no frame. Their times run from ",
                           fixedText(time_of(0) - start_s, 3), " to ",
                           fixedText(time_of(dataset.frames.size() - 1) - start_s, 3), " s."));
}

void chooseFrames(const Dataset& dataset, const DatasetOptions& input, const Observer& observer,
                  FusionPlan& plan) {
  std::vector<size_t> chosen = indicesOf(input.frames, dataset.frames.size());
  if (chosen.empty()) {
    throw InputError(Message(dataset.path, ": {frames} chooses none of its ",
                             countText(dataset.frames.size(), "frame"), ". They count from 0."));
  }
  keepTimes(dataset, input.time_range, chosen);
  const size_t earlier_jobs = plan.jobs.size();
  for (const size_t index : chosen) {
    const FrameSource& source = dataset.frames[index];
    if (source.skip_reason.empty()) {
      plan.jobs.push_back(
          {&dataset, &source, plan.ranges.back(), !input.no_color, plan.jobs.size()});
    } else {
      ++plan.frames_skipped;
      observer.warn(Message(source.file, ": skipped: ", source.skip_reason));
    }
  }
  if (plan.jobs.size() > earlier_jobs) return;
  const FrameSource& first = dataset.frames[chosen.front()];
  throw InputError(Message(
      dataset.path, ": every frame was skipped, such as ", first.file.filename(), ": ",
      first.skip_reason,
      first.why_no_pose.empty() ? Message() : Message(". Check the poses, or pass {track}.")));
}

/// It goes by the frame's place in its dataset, so a run that starts later holds out the same ones.
bool isHeldOut(const FrameJob& job) {
  const DatasetOptions& options = job.dataset->options;
  const auto place = static_cast<int64_t>(frameIndexOf(job)) / std::abs(options.frames.step);
  return options.hold_out > 0 && (place + 1) % options.hold_out == 0;
}

/// Returns whether frames are to be held out. Throws InputError if that takes none of them, or all.
bool checkHoldOut(const FusionPlan& plan) {
  const auto holds_out = [](const auto& dataset) { return dataset->options.hold_out > 0; };
  if (std::ranges::none_of(plan.datasets, holds_out)) return false;
  const auto count = std::ranges::count_if(plan.jobs, isHeldOut);
  if (count > 0 && count < std::ssize(plan.jobs)) return true;
  throw InputError(Message("{hold-out} takes ", std::string(count == 0 ? "none" : "all"),
                           " of the ", countText(plan.jobs.size(), "frame"),
                           ". Give it a number from 2 up to that count, or leave it out."));
}

void renumber(std::vector<FrameJob>& jobs) {
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].number = i;
}

}  // namespace

bool FusionPlan::hasScans() const {
  return std::ranges::any_of(datasets,
                             [](const auto& dataset) { return dataset->scans.has_value(); });
}

bool FusionPlan::hasImages() const {
  return std::ranges::any_of(datasets, [](const auto& dataset) { return !dataset->scans; });
}

void follow(SensorPath path, const Dataset& dataset, FusionPlan& plan) {
  const auto shared = std::make_shared<const SensorPath>(std::move(path));
  for (FrameJob& job : plan.jobs) {
    if (job.dataset == &dataset) job.path = shared;
  }
  std::erase_if(plan.jobs, [](const FrameJob& job) { return !job.poseOfFrame(frameIndexOf(job)); });
  renumber(plan.jobs);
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

void setAsideHeldOut(FusionPlan& plan) {
  if (!checkHoldOut(plan)) return;
  const auto held_out = std::make_shared<FusionPlan>(plan);
  std::erase_if(held_out->jobs, std::not_fn(isHeldOut));
  std::erase_if(plan.jobs, isHeldOut);
  renumber(held_out->jobs);
  renumber(plan.jobs);
  plan.held_out = held_out;
}

FusionPlan planFusion(const FusionOptions& options, const Observer& observer) {
  FusionPlan plan;
  plan.settings = static_cast<const VolumeSettings&>(options);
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
    if (dataset.scans) deriveScanRange(dataset, input, options);
    if (!dataset.scans && dataset.default_voxel_m == 0)
      deriveDefaults(dataset, input, options, observer);
    for (const std::string& warning : dataset.warnings) observer.warn(warning);
    plan.ranges.push_back(chooseRange(dataset, input, options));
    chooseFrames(dataset, input, observer, plan);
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
