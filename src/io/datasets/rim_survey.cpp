#include "io/datasets/rim_survey.h"

#include "base/spread.h"
#include "io/datasets/frame_loader.h"
#include "slam/twist.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

struct RimSurvey {
  /// In fewer photos, a black thing may keep its place by chance.
  static constexpr size_t kLeastPhotos = 3;
  static constexpr size_t kMostPhotos = 12;
  /// A camera whose poses all lie this near stands still, and a black thing then keeps its place.
  static constexpr double kStillM = 0.02;
  static constexpr int kReadingsPerSide = 120;
};

/// Frames from the first to the last. A video is left out, since it is decoded in order.
std::vector<FrameJob> jobsToSurvey(const Dataset& dataset) {
  std::vector<const FrameSource*> usable;
  for (const FrameSource& frame : dataset.frames) {
    if (frame.skip_reason.empty() && !frame.color.empty() && !frame.video_frame)
      usable.push_back(&frame);
  }
  std::vector<FrameJob> jobs;
  for (const FrameSource* frame : spreadEvenly(usable, RimSurvey::kMostPhotos))
    jobs.push_back({&dataset, frame, {}, true, jobs.size(), Purpose::kPhoto});
  return jobs;
}

bool standsStill(std::span<const FrameJob> jobs) {
  return std::ranges::all_of(jobs, [&](const FrameJob& job) {
    return job.source->why_no_pose.empty() &&
           displacementM(job.worldFromSensor(), jobs[0].worldFromSensor(), 1) < RimSurvey::kStillM;
  });
}

bool tryToLoad(const FrameJob& job, LoadedFrame& loaded) {
  try {
    loadFrame(job, loaded, CacheUse::kKeep);
  } catch (const InputError&) {
    // The run reports a bad file, if it is one of those that it fuses.
    return false;
  }
  return loaded.failure.empty() && loaded.stored_color_bytes > 0;
}

/// Adds the pixels of the photo that some of the frame's readings fall on.
void addPixelsOfReadings(const LoadedFrame& loaded, const Pose& color_from_depth,
                         std::vector<int>& pixels) {
  const DepthFrame& frame = loaded.frame;
  const Projector projector(loaded.color_camera);
  const int stride = std::max(frame.width / RimSurvey::kReadingsPerSide, 1);
  forEachReadingOnGrid(frame, stride, [&](int column, int row, double depth_m) {
    pixels.push_back(
        projector.pixelOf(color_from_depth * (rayOf(frame.intrinsics, column, row) * depth_m)));
  });
}

}  // namespace

std::optional<PhotoRim> surveyRim(const Dataset& dataset) {
  const std::vector<FrameJob> jobs = jobsToSurvey(dataset);
  if (jobs.size() < RimSurvey::kLeastPhotos || standsStill(jobs)) return std::nullopt;
  RimFinder finder;
  std::vector<int> pixels;
  size_t photos = 0;
  LoadedFrame loaded;
  for (const FrameJob& job : jobs) {
    if (!tryToLoad(job, loaded)) continue;
    if (!finder.add(loaded.color)) return std::nullopt;
    ++photos;
    addPixelsOfReadings(loaded, dataset.color_from_depth, pixels);
  }
  return photos >= RimSurvey::kLeastPhotos ? finder.rim(pixels) : std::nullopt;
}

}  // namespace tsdf
