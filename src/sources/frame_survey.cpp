#include "sources/frame_survey.h"

#include <algorithm>

#include "base/parallel.h"
#include "formats/text/text_file.h"
#include "frames/frame_size.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

Message explainEmptyScans(const DepthSurvey& survey, const DepthRange& range) {
  if (survey.depths_m.empty())
    return "every point is NaN, infinite or zero. Check how the clouds were exported.";
  return Message("the points are from ", survey.percentileM(0), " to ", survey.percentileM(1),
                 " m from the sensor, and the range is from ", range.min_m, " to ", range.max_m,
                 " m. Change {min-depth} and {max-depth}, or check {cloud-frame}.");
}

void requireScanFits(const LoadedScan& scan, const FrameJob& job, double voxel_size_m) {
  const double reach_m = 0.95 * kScanReachVoxels * voxel_size_m;
  if (scan.farthest_m <= reach_m) return;
  throw InputError(Message(job.source->file, ": a point is ", scan.farthest_m,
                           " m away, and with voxels of ", voxel_size_m, " m one scan reaches ",
                           reach_m, " m. Pass {max-depth}, or {voxel} ",
                           roundUpNicely(voxel_size_m * scan.farthest_m / reach_m), "."));
}

/// The usual scale that would put the median depth nearest to 2 m.
double likelyScale(double median_raw) {
  const auto misfit = [&](double scale) { return std::fabs(std::log(median_raw / scale / 2)); };
  return std::ranges::min({1.0, 1000.0, 1e6}, {}, misfit);
}

}  // namespace

double DepthSurvey::percentileM(double share) const {
  return depths_m[static_cast<size_t>(share * static_cast<double>(depths_m.size() - 1))];
}

DepthSurvey surveyDepths(std::span<const FrameJob> jobs, size_t most_frames) {
  std::vector<DepthSurvey> found(std::min(jobs.size(), most_frames));
  parallelForWithOrderedErrors(found.size(), [&](size_t i) {
    FrameJob job = jobs[i * jobs.size() / found.size()];
    job.range = {};
    job.color = false;
    LoadedFrame loaded;
    loadFrame(job, loaded);
    found[i] = {{}, loaded.masked_pixels, loaded.doubted_pixels, loaded.failure};
    std::vector<double>& depths_m = found[i].depths_m;
    if (loaded.scan) {
      const std::vector<Float3>& points_m = loaded.scan->points_m;
      for (size_t at = 0; at < points_m.size(); at += 1 + points_m.size() / 100000)
        depths_m.push_back(length(points_m[at]));
    } else if (loaded.failure.empty()) {
      sampleReadings(loaded.frame, 100, [&](double depth_m) { depths_m.push_back(depth_m); });
    }
  });
  DepthSurvey survey;
  for (const DepthSurvey& part : found) {
    survey.depths_m.insert(survey.depths_m.end(), part.depths_m.begin(), part.depths_m.end());
    survey.masked_pixels += part.masked_pixels;
    survey.doubted_pixels += part.doubted_pixels;
    if (survey.failure.empty()) survey.failure = part.failure;
  }
  std::ranges::sort(survey.depths_m);
  return survey;
}

Message explainEmptyVolume(const FusionPlan& plan) {
  const FrameJob& first = plan.jobs.front();
  const std::string start = concat(first.dataset->path, ": nothing was fused: ");
  const DepthSurvey survey = surveyDepths(plan.jobs);
  if (survey.depths_m.empty() && !survey.failure.empty())
    return Message(start, "the frames could not be read, such as ", survey.failure);
  if (first.dataset->scans) return Message(start, explainEmptyScans(survey, first.range));
  if (survey.depths_m.empty() && survey.doubted_pixels > 0) {
    return Message(start, "no reading has a confidence of ", first.dataset->options.min_confidence,
                   ". Lower {min-confidence}.");
  }
  if (survey.depths_m.empty() && survey.masked_pixels > 0)
    return start + "every reading is masked. A mask must be white where the depth is to be kept.";
  if (survey.depths_m.empty()) {
    return start + "the depth images hold no readings. Check that they are the sensor's raw depth.";
  }
  const std::string found =
      concat("the depths are from ", survey.percentileM(0), " to ", survey.percentileM(1), " m");
  const auto in_range = [&](double m) { return m >= first.range.min_m && m <= first.range.max_m; };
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

void requireFrameFits(const LoadedFrame& loaded, const FrameJob& job,
                      const VolumeSettings& settings, size_t budget_bytes) {
  if (loaded.scan) {
    requireScanFits(*loaded.scan, job, settings.voxel_size_m);
    return;
  }
  const double bytes = bytesToFuse(loaded.frame, settings);
  const auto budget = static_cast<double>(budget_bytes);
  if (bytes <= budget) return;
  // A scene is many frames' worth of surface.
  const double enough_m = roundUpNicely(settings.voxel_size_m * std::sqrt(20 * bytes / budget));
  throw ResourceError(Message(job.source->file, ": with voxels of ", settings.voxel_size_m,
                              " m this one frame needs about ", bytesText(bytes),
                              ", and there is room for ", bytesText(budget), ". Try {voxel} ",
                              enough_m,
                              " or a larger {memory}, or check {depth-scale} and {max-depth}."));
}

double roundUpNicely(double value) {
  // Through text, so that 0.005 is the same double as when it is typed.
  for (int exponent = -9; exponent < 12; ++exponent) {
    for (const int digit : {1, 2, 5}) {
      const double nice = parseNumber(concat(digit, "e", exponent)).value_or(0);
      if (nice >= value) return nice;
    }
  }
  return value;
}

}  // namespace tsdf
