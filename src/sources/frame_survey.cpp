#include "sources/frame_survey.h"

#include <algorithm>

#include "base/parallel.h"
#include "frames/frame_size.h"

namespace tsdf {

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
    loadFrame(job, loaded, CacheUse::kKeep);
    found[i] = {{}, loaded.masked_pixels, loaded.low_confidence_pixels, loaded.failure};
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
    survey.low_confidence_pixels += part.low_confidence_pixels;
    if (survey.failure.empty()) survey.failure = part.failure;
  }
  std::ranges::sort(survey.depths_m);
  return survey;
}

}  // namespace tsdf
