#include "pipeline/posing/pose_finding.h"

#include "io/datasets/dataset_stream.h"
#include "io/datasets/found_poses.h"
#include "pipeline/advice/diagnosis.h"
#include "pipeline/fusion/fusion.h"
#include "pipeline/posing/dataset_photos.h"
#include "pipeline/posing/dataset_tracking.h"

namespace tsdf {
namespace {

/// One pose or none for each job.
using JobPoses = std::vector<std::optional<Pose>>;

JobPoses givenPoses(const FusionPlan& plan) {
  JobPoses poses;
  poses.reserve(plan.jobs.size());
  for (const FrameJob& job : plan.jobs) poses.push_back(job.poseOfFrame(frameIndexOf(job)));
  return poses;
}

PoseList poseFileOf(const Dataset& dataset, const FusionPlan& plan, const JobPoses& poses,
                    PoseOrigin origin) {
  std::vector<std::optional<Pose>> by_frame(dataset.frames.size());
  for (size_t i = 0; i < poses.size(); ++i) {
    if (plan.jobs[i].dataset == &dataset) by_frame[frameIndexOf(plan.jobs[i])] = poses[i];
  }
  return asPoseFile(dataset, by_frame, origin);
}

/// The first frame that has both a given and a tracked pose sets the world.
JobPoses trackedPoses(std::span<const Odometry::Step> steps, const JobPoses& given) {
  JobPoses poses(given.size());
  std::optional<Pose> given_from_tracked;
  for (size_t i = 0; i < steps.size() && !given_from_tracked; ++i) {
    if (const auto& pose = given[i]; pose && !steps[i].is_lost)
      given_from_tracked = rigid(*pose) * steps[i].world_from_sensor.inverse();
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].is_lost)
      poses[i] = given_from_tracked.value_or(Pose{}) * steps[i].world_from_sensor;
  }
  return poses;
}

/// "3, 17 to 25 and more", by the frames' places in their dataset.
std::string stretchesOf(const FusionPlan& plan, std::span<const size_t> lost) {
  constexpr size_t kMostShown = 5;
  std::vector<std::string> stretches;
  size_t first = 0;
  for (size_t last = 0; first < lost.size() && stretches.size() < kMostShown; first = ++last) {
    while (last + 1 < lost.size() && lost[last + 1] == lost[last] + 1) ++last;
    stretches.push_back(
        concat(frameIndexOf(plan.jobs[lost[first]]),
               last > first ? concat(" to ", frameIndexOf(plan.jobs[lost[last]])) : ""));
  }
  return join(stretches, ", ") + (first < lost.size() ? " and more" : "");
}

/// `lost` has the numbers of the jobs, in order.
void warnOfLost(const FusionPlan& plan, std::span<const size_t> lost, const Observer& observer) {
  if (lost.empty()) return;
  size_t lost_at_end = 0;
  while (lost_at_end < lost.size() &&
         lost[lost.size() - 1 - lost_at_end] == plan.jobs.size() - 1 - lost_at_end)
    ++lost_at_end;
  Message cure;
  if (4 * lost_at_end > plan.jobs.size()) {
    const size_t start = frameIndexOf(plan.jobs[plan.jobs.size() - lost_at_end]);
    cure = Message(". It never found its way back; to track the rest on its own, pass ",
                   Setting{"frames", concat(start, ":")});
  }
  if (4 * lost.size() > plan.jobs.size() && plan.hasImages())
    cure = Message(cure, ". Wrong {intrinsics} lose frames too");
  observer.warn(Message(
      plan.datasets[0]->path, ": tracking lost ", groupedText(lost.size()), " of ",
      countText(plan.jobs.size(), "frame"), ", which are not fused: ", stretchesOf(plan, lost),
      ". It needs frames that overlap, and show more than a bare wall or corridor", cure));
}

/// Poses that are far apart in time leave a list of times no motion to de-skew by.
bool canDeskew(const Dataset& dataset) {
  if (!dataset.has_list_of_times || dataset.frames.size() < 2) return dataset.frames.size() > 1;
  return std::fabs(dataset.frames[1].time_s.value_or(0) - dataset.frames[0].time_s.value_or(0)) <=
         dataset.options.max_time_gap_s;
}

std::optional<PathError> errorAgainstGiven(const FusionPlan& found) {
  std::vector<Pose> found_poses;
  std::vector<Pose> given_poses;
  for (const FrameJob& job : found.jobs) {
    const FrameSource& given = *job.source;
    if (!given.why_no_pose.empty()) continue;
    found_poses.push_back(job.worldFromSensor());
    given_poses.push_back(given.world_from_sensor);
  }
  return given_poses.size() > 2 ? std::optional(errorBetween(found_poses, given_poses))
                                : std::nullopt;
}

/// The steps of findPoses(), each of which takes the plan's jobs from one path to a better one.
class PoseSearch {
 public:
  PoseSearch(FusionPlan& plan, const FusionOptions& options, const Observer& observer)
      : plan_(plan),
        options_(options),
        observer_(observer),
        checkpoint_(plan, options),
        progress_(checkpoint_.read()) {
    options_.backend = chooseBackend(plan.jobs, plan.settings.voxel_size_m, options);
    if (options.track || options.refine) options_.memory = budgetBeforeFusing(plan, options);
  }

  void track() {
    const TrackedFrames frames = trackJobs(plan_, options_, observer_, checkpoint_, progress_);
    const JobPoses poses = trackedPoses(progress_.steps, givenPoses(plan_));
    std::vector<size_t> lost;
    for (size_t i = 0; i < poses.size(); ++i) {
      if (!poses[i] && !frames.failures.contains(i)) lost.push_back(i);
    }
    for (const auto& [number, failure] : frames.failures)
      observer_.warn(Message("skipped: ", failure));
    if (lost.size() + frames.failures.size() == poses.size()) {
      throw InputError(
          Message(plan_.datasets[0]->path,
                  ": no frame has enough readings in range to be tracked. Check {depth-scale} and "
                  "{max-depth}; `tsdf_fuse info` shows the depths."));
    }
    warnOfLost(plan_, lost, observer_);
    report.frames_lost = lost.size();
    plan_.frames_skipped += frames.failures.size();
    report.deskews = frames.has_phases && canDeskew(*plan_.datasets[0]);
    followFound(poses);
  }

  void refine() {
    // Refining keeps nothing until its end, so it may stop anywhere.
    const StopScope anywhere(observer_.should_stop);
    if (!progress_.refinement) {
      progress_.refinement = refineJobs(plan_.jobs, options_, observer_);
      const StopScope to_the_end;
      checkpoint_.save(progress_);
    }
    Refinement& refinement = report.refinement.emplace(*progress_.refinement);
    const std::vector<Pose> poses = std::exchange(refinement.poses, {});
    if (refinement.passes_kept > 0) followFound({poses.begin(), poses.end()});
    if (hasPhotos(plan_)) observer_.progress("fitting the colour camera", 0, 0);
    report.color_camera = fitColorCamera(plan_);
  }

  /// Frames that an interrupted run did not reach have no pose.
  [[nodiscard]] PoseList poseFileSoFar() const {
    if (report.found) return *report.found;
    const JobPoses given = givenPoses(plan_);
    return options_.track ? poseFileOf(*plan_.datasets[0], plan_,
                                       trackedPoses(progress_.steps, given), PoseOrigin::kFound)
                          : poseFileOf(*plan_.datasets[0], plan_, given, PoseOrigin::kGiven);
  }

  PoseReport report;

 private:
  /// The poses are rounded as a pose file rounds them, so that fusing with that file gives the
  /// same bits.
  void followFound(const JobPoses& poses) {
    std::vector<PoseList> files;
    files.reserve(plan_.datasets.size());
    for (const auto& dataset : plan_.datasets)
      files.push_back(poseFileOf(*dataset, plan_, poses, PoseOrigin::kFound));
    for (size_t i = 0; i < files.size(); ++i) {
      SensorPath path = pathOfPoses(files[i], *plan_.datasets[i]);
      path.deskews = report.deskews;
      follow(std::move(path), *plan_.datasets[i], plan_);
    }
    report.found = files.front();
  }

  FusionPlan& plan_;
  FusionOptions options_;
  const Observer& observer_;
  PoseCheckpoint checkpoint_;
  PoseProgress progress_;
};

}  // namespace

void requirePosesCanBeFound(const FusionPlan& plan, const FusionOptions& options, bool has_ranks) {
  const bool finds = options.track || options.refine;
  const Setting option{options.track ? "track" : "refine"};
  if (finds && (options.shard || has_ranks)) {
    throw InputError(Message(option,
                             " needs all frames in order in one process. Run it once with "
                             "{save-poses FILE}, and then share out a run with {poses FILE}."));
  }
  if (plan.datasets.size() > 1 && (options.track || !options.save_poses.empty())) {
    throw InputError(Message(Setting{options.track ? "track" : "save-poses"},
                             " is for one recording, and there are ", plan.datasets.size(),
                             ". Run it on each."));
  }
  if (finds && plan.hasScans() && plan.hasImages())
    throw InputError(
        Message(option, " takes depth images or clouds, but not both. Run it on each."));
  for (const auto& dataset : plan.datasets) {
    if (!finds || dataset->scans.value_or(CloudOptions{}).frame != CloudFrame::kWorld) continue;
    throw InputError(Message(dataset->path,
                             ": with {cloud-frame world} no pose moves the points, so ", option,
                             " can do nothing. Leave out one of them."));
  }
}

PoseReport findPoses(FusionPlan& plan, const FusionOptions& options, const Observer& observer) {
  if (!options.track && !options.refine && options.save_poses.empty()) return {};
  // Tracking asks the observer between batches, where it can save its progress.
  const StopScope between_batches;
  if (options.track || options.refine) {
    const size_t frame_bytes = DatasetStream(plan.jobs, options.memory).frameBytes();
    checkConventions(plan, observer, options.memory.freeBytes() / 2 / (frame_bytes + 1));
  }
  PoseSearch search(plan, options, observer);
  try {
    if (options.track) search.track();
    if (options.refine) search.refine();
    if (options.track) search.report.error = errorAgainstGiven(plan);
  } catch (const Interrupted&) {
    search.report.interrupted = true;
    if (options.track) search.report.found = search.poseFileSoFar();
  }
  // Part of a path under the name of a whole one would be taken for that.
  if (!options.save_poses.empty() && !search.report.interrupted)
    writePoseFile(options.save_poses, search.poseFileSoFar(), *plan.datasets[0]);
  platform::trimHeap();
  return search.report;
}

}  // namespace tsdf
