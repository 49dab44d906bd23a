#include "pipeline/posing/dataset_tracking.h"

#include "base/parallel.h"
#include "io/datasets/dataset_stream.h"
#include "pipeline/fusion/fusion.h"

namespace tsdf {
namespace {

/// A cloud's sensor need not be at its file's origin, so a frame's pose may differ from its
/// source's.
Pose sensorFromSource(const FrameJob& job, LoadedFrame& loaded) {
  return loaded.scan ? loaded.worldFromSensor().inverse() * job.worldFromSensor() : Pose{};
}

Odometry::Step trackFrame(LoadedFrame& loaded, const FrameJob& job, int64_t frame_step,
                          const Odometry::Step* known, Odometry& odometry) {
  if (!loaded.failure.empty()) return odometry.track(ScanFrame{}, {});
  if (!loaded.scan) {
    withErrorsStarting(loaded.name + ": ", [&] { requireValid(loaded.frame); });
    return odometry.track(loaded.frame, known);
  }
  for (float& phase : loaded.scan->phases) phase /= static_cast<float>(frame_step);
  Odometry::Step step = odometry.track(loaded.scan->frame, loaded.scan->phases, known);
  step.world_from_sensor = step.world_from_sensor * sensorFromSource(job, loaded);
  return step;
}

/// The downsampled frames of some jobs. Those that the budget has no room for are made again each
/// time.
class DownsampledJobs {
 public:
  DownsampledJobs(std::span<const FrameJob> jobs, const MemoryBudget& memory)
      : jobs_(jobs),
        kept_(jobs.size()),
        sensor_from_source_(jobs.size()),
        free_bytes_(static_cast<int64_t>(memory.freeBytes() / 4)) {}

  std::vector<std::shared_ptr<const DownsampledFrame>> get(size_t first, size_t count) {
    std::vector<std::shared_ptr<const DownsampledFrame>> downsampled_frames(count);
    parallelForWithOrderedErrors(count, [&](size_t i) {
      downsampled_frames[i] = kept_[first + i] ? kept_[first + i] : make(first + i);
    });
    return downsampled_frames;
  }

  /// The job's downsampled frame must have been made.
  [[nodiscard]] const Pose& sensorFromSourceOf(size_t number) const {
    return sensor_from_source_[number];
  }

 private:
  std::shared_ptr<const DownsampledFrame> make(size_t number) {
    FrameJob job = jobs_[number];
    job.color = false;
    LoadedFrame loaded;
    loadFrame(job, loaded);
    if (!loaded.failure.empty()) return kept_[number] = std::make_shared<DownsampledFrame>();
    if (!loaded.scan) withErrorsStarting(loaded.name + ": ", [&] { requireValid(loaded.frame); });
    sensor_from_source_[number] = sensorFromSource(job, loaded);
    auto downsampled = loaded.scan
                           ? std::make_shared<DownsampledFrame>(loaded.scan->frame)
                           : std::make_shared<DownsampledFrame>(loaded.frame, kRefiningPixels);
    free_bytes_ -= static_cast<int64_t>(downsampled->bytes());
    if (free_bytes_ > 0) kept_[number] = downsampled;
    return downsampled;
  }

  std::span<const FrameJob> jobs_;
  std::vector<std::shared_ptr<const DownsampledFrame>> kept_;
  std::vector<Pose> sensor_from_source_;
  std::atomic<int64_t> free_bytes_;
};

}  // namespace

TrackedFrames trackJobs(const FusionPlan& plan, const FusionOptions& options,
                        const Observer& observer, PoseCheckpoint& checkpoint,
                        PoseProgress& progress) {
  std::vector<FrameJob> jobs = plan.jobs;
  for (FrameJob& job : jobs) job.purpose = Purpose::kTracking;
  DatasetStream stream(jobs, options.memory, std::max(4, 2 * threadCount()));
  options.memory.require(stream.workingBytes() + Odometry::kLeastBytes, "tracking");
  Odometry odometry(options);
  TrackedFrames frames;
  std::vector<Odometry::Step>& steps = progress.steps;
  const auto track_batch = [&](FrameBatch& batch) {
    for (LoadedFrame& loaded : batch.frames) {
      if (!loaded.failure.empty()) frames.failures[loaded.number] = loaded.failure;
      frames.has_phases |= loaded.scan && !loaded.scan->phases.empty();
      const bool is_known = loaded.number < steps.size();
      const Odometry::Step step =
          trackFrame(loaded, jobs[loaded.number], options.inputs[0].dataset.frames.step,
                     is_known ? &steps[loaded.number] : nullptr, odometry);
      if (!is_known) steps.push_back(step);
    }
  };
  FrameBatch current;
  FrameBatch next;
  for (stream.read(next); !next.frames.empty();) {
    std::swap(current, next);
    runTogether([&] { track_batch(current); }, [&] { stream.read(next); });
    observer.progress("tracking", current.frames.back().number + 1, jobs.size());
    const bool stops = observer.should_stop();
    if (stops || next.frames.empty() || checkpoint.isDue()) checkpoint.save(progress);
    if (stops) throw Interrupted{};
  }
  return frames;
}

Refinement refineJobs(std::span<const FrameJob> jobs, const FusionOptions& options,
                      const Observer& observer) {
  options.memory.require(DatasetStream(jobs, options.memory).workingBytes() + 32 * kMegabyte,
                         "refining");
  DownsampledJobs downsampled_frames(jobs, options.memory);
  const DownsampledSource source = [&](size_t first, size_t count) {
    return downsampled_frames.get(first, count);
  };
  std::vector<Pose> given(jobs.size());
  const size_t at_once = size_t{4} * threadCount();
  for (size_t i = 0; i < jobs.size(); ++i) {
    observer.progress("reading frames", i, jobs.size());
    if (i % at_once == 0) source(i, std::min(at_once, jobs.size() - i));
    given[i] = jobs[i].worldFromSensor() * downsampled_frames.sensorFromSourceOf(i).inverse();
  }
  Refinement refined = refinePoses(given, source, options, [&](size_t done, size_t all) {
    observer.progress("refining", done, all);
  });
  for (size_t i = 0; i < jobs.size(); ++i)
    refined.poses[i] = refined.poses[i] * downsampled_frames.sensorFromSourceOf(i);
  return refined;
}

}  // namespace tsdf
