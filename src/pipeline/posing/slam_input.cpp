#include "pipeline/posing/slam_input.h"

#include <numeric>

#include "base/parallel.h"
#include "base/stopping.h"
#include "io/datasets/read_ahead.h"
#include "slam/live_tracker.h"
#include "slam/places.h"

namespace tsdf {
namespace {

/// A checkpoint keeps the frames in pieces of so many jobs.
constexpr size_t kJobsPerPiece = 32;
/// The solver's edges, index and equations take about this much for each frame, and making one
/// frame takes this much on each thread.
constexpr size_t kSolverBytesPerFrame = PlaceIndex::kFrameBytes + (size_t{24} << 10);
constexpr size_t kBytesPerThread = 8 * kMegabyte;

std::string nameOfPiece(size_t job) { return concat("frames-", job / kJobsPerPiece); }

std::vector<FrameJob> jobsForSlam(const FusionPlan& plan, bool tracks) {
  // The default range ends where readings get too noisy to fuse. They still fix angles well.
  constexpr double kBeyondDefaultRange = 2.5;
  std::vector<FrameJob> jobs = plan.jobs;
  for (FrameJob& job : jobs) {
    const Dataset& dataset = *job.dataset;
    if (dataset.scans) {
      if (tracks) job.purpose = Purpose::kTracking;
      job.color = false;
      continue;
    }
    job.purpose = Purpose::kPhoto;
    if (!dataset.options.max_depth_m && !dataset.has_sky) job.range.max_m *= kBeyondDefaultRange;
  }
  return jobs;
}

SlamFrame slamFrameOfLoaded(LoadedFrame& loaded, const Dataset& dataset,
                            const Pose& color_from_depth) {
  if (loaded.scan) {
    for (float& phase : loaded.scan->phases)
      phase /= static_cast<float>(dataset.options.frames.step);
    return slamFrameOf(loaded.scan->frame, loaded.scan->phases);
  }
  withErrorsStarting(loaded.name + ": ", [&] { requireValid(loaded.frame); });
  if (loaded.stored_color_bytes == 0) return slamFrameOf(loaded.frame, {});
  return slamFrameOf(loaded.frame,
                     {loaded.color.data<Rgba>(), loaded.color_camera, color_from_depth});
}

class SlamReader {
 public:
  SlamReader(std::span<const FrameJob> jobs, std::span<const Pose> color_from_depths,
             const PoseCheckpoint& checkpoint, SlamInput& input)
      : jobs_(jobs),
        color_from_depths_(color_from_depths),
        checkpoint_(checkpoint),
        input_(input) {}

  /// Returns the number of the first job that the checkpoint does not hold.
  size_t restore() {
    const auto take = [&](ByteReader& in) {
      while (in.left() > 0) {
        const auto number = in.get<uint64_t>();
        input_.sensor_from_sources.push_back(in.get<Pose>());
        input_.frames.append(readSlamFrame(in), number);
      }
    };
    size_t next = 0;
    while (next < jobs_.size() && checkpoint_.read(nameOfPiece(next), take)) next += kJobsPerPiece;
    return std::min(next, jobs_.size());
  }

  void add(FrameBatch& batch) {
    std::vector<SlamFrame> made(batch.frames.size());
    parallelForWithOrderedErrors(made.size(), [&](size_t i) {
      LoadedFrame& loaded = batch.frames[i];
      if (!loaded.failure.empty()) return;
      const Dataset& dataset = *jobs_[loaded.number].dataset;
      made[i] = slamFrameOfLoaded(loaded, dataset,
                                  color_from_depths_.empty() ? dataset.color_from_depth
                                                             : color_from_depths_[loaded.number]);
    });
    for (size_t i = 0; i < made.size(); ++i) add(batch.frames[i], std::move(made[i]));
  }

 private:
  void add(LoadedFrame& loaded, SlamFrame frame) {
    const size_t number = loaded.number;
    if (!loaded.failure.empty()) input_.failures[number] = loaded.failure;
    if (!frame.empty()) {
      input_.sensor_from_sources.push_back(loaded.scan ? loaded.worldFromSensor().inverse() *
                                                             jobs_[number].worldFromSensor()
                                                       : Pose{});
      if (checkpoint_.isOn()) {
        piece_.put(uint64_t{number}, input_.sensor_from_sources.back());
        writeSlamFrame(frame, piece_);
      }
      input_.frames.append(std::move(frame), number);
    }
    if ((number + 1) % kJobsPerPiece != 0 && number + 1 != jobs_.size()) return;
    // A bad frame is read again, so that it is named again.
    if (input_.failures.empty())
      checkpoint_.save(nameOfPiece(number),
                       [&](ByteWriter& out) { out.bytes() += piece_.bytes(); });
    piece_ = {};
  }

  std::span<const FrameJob> jobs_;
  std::span<const Pose> color_from_depths_;
  const PoseCheckpoint& checkpoint_;
  SlamInput& input_;
  ByteWriter piece_;
};

/// A region lies in the world, so cropping needs rough poses. A frame stays whole if what it shows
/// of the region cannot place it, since the sensor may look away and come back.
void cropToRegion(const Region& region, std::vector<Pose> poses, bool tracks, FrameStore& frames,
                  const Observer& observer) {
  std::vector<bool> is_cropped(frames.size(), true);
  const Counter count = observer.count("following the region", frames.size());
  LiveTracker tracker;
  Pose last = poses.front();
  for (size_t i = 0; tracks && i < frames.size(); ++i) {
    throwIfStopped();
    const auto frame = frames.load(i);
    SlamFrame inside = frame->cropped(region, last);
    is_cropped[i] = canHoldAnother(inside);
    if (!is_cropped[i]) inside = *frame;
    if (const FoundPose found = tracker.track(std::move(inside), last); !found.is_lost)
      last = found.world_from_sensor;
    poses[i] = last;
    count(1);
  }
  frames.change(is_cropped,
                [&](const SlamFrame& frame, size_t i) { return frame.cropped(region, poses[i]); });
}

}  // namespace

std::vector<Pose> SlamInput::givenPoses(const FusionPlan& plan) const {
  std::vector<Pose> poses(frames.size());
  for (size_t i = 0; i < poses.size(); ++i)
    poses[i] = plan.jobs[frames.numberOf(i)].worldFromSensor() * sensor_from_sources[i].inverse();
  return poses;
}

SlamInput readSlamInput(const FusionPlan& plan, const FusionOptions& options,
                        const PoseCheckpoint& checkpoint, const Observer& observer,
                        std::span<const Pose> color_from_depths) {
  const std::vector<FrameJob> jobs = jobsForSlam(plan, options.track);
  DatasetStream stream(jobs, options.memory, std::max(8, 2 * threadCount()), 128 * kMegabyte);
  const size_t working_bytes =
      stream.workingBytes() + threadCount() * kBytesPerThread + jobs.size() * kSolverBytesPerFrame;
  options.memory.require(working_bytes, options.track ? "tracking" : "refining");
  SlamInput input{{options.memory.freeBytes(working_bytes) / 2, options.scratch}};

  SlamReader reader(jobs, color_from_depths, checkpoint, input);
  const size_t first = reader.restore();
  std::vector<size_t> numbers(jobs.size() - first);
  std::iota(numbers.begin(), numbers.end(), first);
  ReadAhead batches(stream);
  batches.seek(numbers, Pass::kAdd);
  for (size_t done = first; done < jobs.size();) {
    FrameBatch& batch = batches.next();
    reader.add(batch);
    done += batch.frames.size();
    observer.progress("reading frames", done, jobs.size());
  }
  if (plan.followed_region && input.frames.size() > 0)
    cropToRegion(*plan.followed_region, input.givenPoses(plan), options.track, input.frames,
                 observer);
  return input;
}

}  // namespace tsdf
