// Explains a fusion that stored nothing.

#include <algorithm>

#include "io/datasets/frame_survey.h"
#include "pipeline/advice/diagnosis.h"

namespace tsdf {
namespace {

Message explainEmptyScans(const DepthSurvey& survey, const DepthRange& range) {
  if (survey.depths_m.empty())
    return "every point is NaN, infinite or zero. Check how the clouds were exported.";
  return Message("the points are from ", survey.percentileM(0), " to ", survey.percentileM(1),
                 " m from the sensor, and the range is from ", range.min_m, " to ", range.max_m,
                 " m. Change {min-depth} and {max-depth}, or check {cloud-frame}.");
}

std::string depthsText(const DepthSurvey& survey) {
  return concat("the depths are from ", survey.percentileM(0), " to ", survey.percentileM(1), " m");
}

/// The usual scale that would put the median depth nearest to 2 m.
double likelyScale(double median_raw) {
  const auto misfit = [&](double scale) { return std::fabs(std::log(median_raw / scale / 2)); };
  return std::ranges::min({1.0, 1000.0, 1e6}, {}, misfit);
}

}  // namespace

Message explainTinyDepths(const FusionPlan& plan) {
  const Dataset& dataset = *plan.jobs.front().dataset;
  if (dataset.scans) return {};
  const DepthSurvey survey = surveyDepths(plan.jobs);
  if (survey.depths_m.empty() || survey.percentileM(0.5) > 2 * plan.settings.voxel_size_m)
    return {};
  const double likely = likelyScale(survey.percentileM(0.5) * dataset.units_per_m);
  return Message(dataset.path, ": there is no surface, since ", depthsText(survey),
                 ", which is within a voxel or two of the camera. The depth scale is ",
                 dataset.units_per_m, " per metre; ",
                 likely < dataset.units_per_m / 20
                     ? Message(Setting{"depth-scale", toText(likely)}, " is likely.")
                     : Message("if that is right, use a smaller {voxel}."));
}

Message explainEmptyVolume(const FusionPlan& plan) {
  const FrameJob& first = plan.jobs.front();
  const std::string start = concat(first.dataset->path, ": nothing was fused: ");
  const DepthSurvey survey = surveyDepths(plan.jobs);
  if (survey.depths_m.empty() && !survey.failure.empty())
    return Message(start, "the frames could not be read, such as ", survey.failure);
  const auto in_range = [&](double m) { return m >= first.range.min_m && m <= first.range.max_m; };
  if (plan.settings.region && std::ranges::any_of(survey.depths_m, in_range)) {
    const Double3 sensor_m = first.worldFromSensor().translation_m;
    return Message(start,
                   "no surface lies in {region}, which is in metres and in the mesh's frame. The "
                   "first sensor is at (",
                   sensor_m.x, ", ", sensor_m.y, ", ", sensor_m.z,
                   "); a run with no region and a larger {voxel} gives the scene's bounds.");
  }
  if (first.dataset->scans) return Message(start, explainEmptyScans(survey, first.range));
  if (survey.depths_m.empty() && survey.low_confidence_pixels > 0 &&
      first.dataset->options.leastConfidence() == 0)
    return Message(start,
                   "every reading's confidence is next to nothing. Lower {full-confidence}.");
  if (survey.depths_m.empty() && survey.low_confidence_pixels > 0) {
    return Message(start, "no reading has a confidence of ",
                   first.dataset->options.leastConfidence(), ". Lower {min-confidence}.");
  }
  if (survey.depths_m.empty() && survey.masked_pixels > 0)
    return start + "every reading is masked. A mask must be white where the depth is to be kept.";
  if (survey.depths_m.empty()) {
    return start + "the depth images hold no readings. Check that they are the sensor's raw depth.";
  }
  const std::string found = depthsText(survey);
  if (std::ranges::any_of(survey.depths_m, in_range)) {
    return Message(start, found, ", but no voxel of ", plan.settings.voxel_size_m,
                   " m lies near them. Use a smaller {voxel}, or check {depth-scale}.");
  }
  const double scale = first.dataset->units_per_m;
  const double likely = likelyScale(survey.percentileM(0.5) * scale);
  return Message(start, found, ", outside the range of ", first.range.min_m, " to ",
                 first.range.max_m, " m. ",
                 std::max(likely / scale, scale / likely) > 20
                     ? Message("The depth scale is ", scale, " per metre; ",
                               Setting{"depth-scale", toText(likely)}, " is likely.")
                     : Message("Change {min-depth} and {max-depth}, or check {depth-scale}."));
}

}  // namespace tsdf
