#include "io/datasets/frame_survey.h"

#include <algorithm>

#include "base/parallel.h"
#include "volume/blocks/key_index.h"
#include "volume/blocks/summary.h"
#include "volume/frames/frame_size.h"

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

double voxelSizeForSpacing(const LoadedScan& scan, bool is_sweep) {
  // Neither repeated points, such as dual returns, nor a few far strays say anything of spacing.
  std::vector<Float3> points_m = scan.points_m;
  std::ranges::sort(points_m, [](Float3 a, Float3 b) {
    return std::pair(dot(a, a), a) < std::pair(dot(b, b), b);
  });
  points_m.erase(std::unique(points_m.begin(), points_m.end()), points_m.end());
  points_m.resize(points_m.size() - points_m.size() / 100);
  if (points_m.size() < 2) return 0.01;
  const double reach_m = length(points_m.back());

  KeyIndex cells;
  const auto cells_of = [&](double side_m) {
    cells.reset(points_m.size());
    for (const Float3& point_m : points_m)
      cells.insert(packKey(floorToInt(point_m / static_cast<float>(side_m))));
    return static_cast<double>(cells.size());
  };
  double voxel_m = roundUpNicely(std::max(reach_m / 20000, 1e-6));
  const auto coarsen_while = [&](const auto& is_too_fine) {
    while (voxel_m < reach_m / 8 && is_too_fine()) voxel_m = roundUpNicely(1.5 * voxel_m);
  };
  // The least size at which points start to share voxels: then the surfels of neighbours overlap.
  constexpr double kMostVoxelsPerPoint = 0.85;
  coarsen_while([&] {
    return cells_of(voxel_m) > kMostVoxelsPerPoint * static_cast<double>(points_m.size());
  });
  // A dense clump, such as the returns from a car's own roof, ends that search while most voxels
  // still lie alone. They then make no surface.
  const auto voxels_per_patch = [&] { return cells_of(voxel_m) / cells_of(4 * voxel_m); };
  if (voxels_per_patch() < 2.1) coarsen_while([&] { return voxels_per_patch() < 2.6; });
  // Rings that do not meet have four voxels to a patch, and a surface has sixteen.
  if (is_sweep) coarsen_while([&] { return voxel_m < reach_m / 400 && voxels_per_patch() < 6; });
  return voxel_m;
}

}  // namespace tsdf
