#include "pipeline/options/dataset_defaults.h"

#include "io/datasets/frame_survey.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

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
void deriveImageGrid(Dataset& dataset, const DatasetOptions& input, const FusionOptions& options,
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

}  // namespace

void deriveDefaults(Dataset& dataset, const DatasetOptions& input, const FusionOptions& options,
                    const Observer& observer) {
  if (dataset.scans) {
    deriveScanRange(dataset, input, options);
  } else if (dataset.default_voxel_m == 0) {
    deriveImageGrid(dataset, input, options, observer);
  }
}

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

}  // namespace tsdf
