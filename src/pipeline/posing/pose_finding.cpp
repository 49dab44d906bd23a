#include "pipeline/posing/pose_finding.h"

#include "base/stopping.h"
#include "io/datasets/dataset_stream.h"
#include "io/datasets/photo_pose.h"
#include "pipeline/advice/diagnosis.h"
#include "pipeline/fusion/fusion.h"
#include "pipeline/options/frame_choice.h"
#include "pipeline/options/turntable.h"
#include "pipeline/posing/color_balancing.h"
#include "pipeline/posing/dataset_photos.h"
#include "pipeline/posing/path_parts.h"
#include "pipeline/posing/slam_input.h"
#include "pipeline/posing/steady_turn.h"

namespace tsdf {
namespace {

JobPoses givenPoses(const FusionPlan& plan) {
  JobPoses poses;
  poses.reserve(plan.jobs.size());
  for (const FrameJob& job : plan.jobs) poses.push_back(job.poseOfFrame(frameIndexOf(job)));
  return poses;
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

/// The solver's result, for the jobs of a plan.
struct SolvedJobs {
  SolvedPath path;
  /// The job of each of the path's frames. The poses are those of the jobs' sources.
  std::vector<uint64_t> numbers;
  bool has_sweeps = false;
  std::map<size_t, Message> failures;

  void put(ByteWriter& out) const {
    out.putList(path.world_from_sensors);
    out.putList(path.parts);
    out.putList(path.depth_scales);
    out.put(path.figures);
    out.putList(numbers);
    out.put(has_sweeps);
  }
  void take(ByteReader& in) {
    path = {in.getList<Pose>(), in.getList<uint32_t>(), in.getList<double>(),
            in.get<SolvedPath::Figures>()};
    numbers = in.getList<uint64_t>();
    has_sweeps = in.get<bool>();
  }

  /// The largest comes first.
  [[nodiscard]] std::vector<PathPart> parts() const {
    std::vector<PathPart> all;
    std::map<uint32_t, size_t> places;
    for (size_t i = 0; i < numbers.size(); ++i) {
      const auto [place, is_new] = places.try_emplace(path.parts[i], all.size());
      if (is_new) all.emplace_back();
      all[place->second].emplace_back(numbers[i], path.world_from_sensors[i]);
    }
    std::ranges::stable_sort(all, std::greater(), &PathPart::size);
    return all;
  }
};

SolvedJobs solveJobs(const FusionPlan& plan, const FusionOptions& options, const Observer& observer,
                     std::span<const Pose> color_from_depths = {}) {
  const PoseCheckpoint checkpoint(plan, options);
  SolvedJobs solved;
  if (checkpoint.read("path", [&](ByteReader& in) { solved.take(in); })) return solved;

  SlamInput input = readSlamInput(plan, options, checkpoint, observer, color_from_depths);
  solved.failures = input.failures;
  if (input.frames.size() == 0) return solved;
  SolveMemo memo;
  const auto take_stage = [&](ByteReader& in) { memo.stages.push_back(in.getList<Edge>()); };
  while (checkpoint.read(concat("edges-", memo.stages.size() + 1), take_stage)) continue;
  memo.on_stage = [&] {
    checkpoint.save(concat("edges-", memo.stages.size()),
                    [&](ByteWriter& out) { out.putList(memo.stages.back()); });
  };
  solved.path = solvePath(
      input.frames, options.track ? std::vector<Pose>() : input.givenPoses(plan), memo, observer);
  solved.has_sweeps = input.frames.hasSweeps();
  for (size_t i = 0; i < input.frames.size(); ++i) {
    solved.numbers.push_back(input.frames.numberOf(i));
    solved.path.world_from_sensors[i] =
        solved.path.world_from_sensors[i] * input.sensor_from_sources[i];
  }
  if (solved.failures.empty()) checkpoint.save("path", [&](ByteWriter& out) { solved.put(out); });
  return solved;
}

/// For each job, colorFromDepth() on that part of a path. It is empty if that moves no photo.
std::vector<Pose> photoPlacesOn(const PathPart& part, const FusionPlan& plan) {
  std::map<const Dataset*, std::shared_ptr<SensorPath>> paths;
  for (const auto& dataset : plan.datasets) {
    paths[dataset.get()] = std::make_shared<SensorPath>();
    paths[dataset.get()]->world_from_sensors.resize(dataset->frames.size());
  }
  for (const auto& [number, pose] : part) {
    const FrameJob& job = plan.jobs[number];
    paths[job.dataset]->world_from_sensors[frameIndexOf(job)] = pose;
  }
  std::vector<Pose> places;
  bool moves_any = false;
  for (FrameJob job : plan.jobs) {
    job.path = paths[job.dataset];
    places.push_back(colorFromDepth(job));
    moves_any |= motionToPhoto(job).has_value();
  }
  return moves_any ? places : std::vector<Pose>();
}

/// Photos that are stamped apart from their depth may seem to show another motion. The path that
/// the depth alone gives then says where they were taken, and a second solve can use them.
SolvedJobs solveAllowingForDelays(const FusionPlan& plan, FusionOptions options,
                                  const Observer& observer) {
  SolvedJobs solved = solveJobs(plan, options, observer);
  if (!solved.path.figures.has_dropped_photos) return solved;
  const std::vector<Pose> places = photoPlacesOn(solved.parts().front(), plan);
  if (places.empty()) return solved;
  // The checkpoint keeps the first solve.
  options.checkpoint.clear();
  return solveJobs(plan, options, observer, places);
}

/// Takes the plan's jobs from their given path to the one that was found.
class PoseSearch {
 public:
  PoseSearch(FusionPlan& plan, const Observer& observer) : plan_(plan), observer_(observer) {}

  void run(FusionOptions options, const Path& output) {
    // A checkpoint gets each piece of work as it ends, so the search may stop anywhere.
    const StopScope anywhere(observer_.should_stop);
    std::vector<Message> doubts;
    const size_t frame_bytes = DatasetStream(plan_.jobs, options.memory).frameBytes();
    if (!options.track) {
      checkConventions(plan_, {.warn = [&](const Message& doubt) { doubts.push_back(doubt); }},
                       options.memory.freeBytes() / 2 / (frame_bytes + 1));
    }
    options.memory = budgetBeforeFusing(plan_, options);
    const SolvedJobs solved = solveAllowingForDelays(plan_, options, observer_);
    platform::trimHeap();
    // Unequal scales explain why the views disagreed.
    if (!solved.path.depth_scales.empty()) doubts.clear();
    for (const Message& doubt : doubts) observer_.warn(doubt);
    if (solved.path.figures.has_dropped_photos) {
      observer_.warn(
          Message(plan_.datasets[0]->path,
                  ": the photos show another motion than the depth, so the poses rest on the depth "
                  "alone. Check that each photo belongs to its frame, and {color-intrinsics}"));
    }
    report.figures = solved.path.figures;
    options.track ? takeTracked(solved, output) : takeRefined(solved);
    if (!options.refine) return;
    if (hasPhotos(plan_)) observer_.progress("fitting the colour camera", 0, 0);
    report.color_camera = fitColorCamera(plan_);
  }

  PoseReport report;

 private:
  void takeTracked(const SolvedJobs& solved, const Path& output) {
    for (const auto& [number, failure] : solved.failures)
      observer_.warn(Message("skipped: ", failure));
    const std::vector<PathPart> parts = solved.parts();
    if (parts.empty()) {
      throw InputError(
          Message(plan_.datasets[0]->path,
                  ": no frame has enough readings in range to be tracked. Check {depth-scale} and "
                  "{max-depth}; `tsdf_fuse info` shows the depths."));
    }
    requireMostInOnePart(parts, plan_, output);
    JobPoses poses = posesOfPart(parts[0], plan_);
    if (followsTurntable(plan_)) poses = withoutSlips(std::move(poses), plan_, observer_);
    std::vector<size_t> lost;
    for (size_t i = 0; i < poses.size(); ++i) {
      if (!poses[i] && !solved.failures.contains(i)) lost.push_back(i);
    }
    if (!lost.empty()) observer_.warn(describeLost(lost, parts, plan_));
    report.frames_lost = lost.size();
    plan_.frames_skipped += solved.failures.size();
    report.deskews = solved.has_sweeps && canDeskew(*plan_.datasets[0]);
    followFound(poses, solved);
    report.error = errorAgainstGiven(plan_);
  }

  /// A frame with too few readings to align moves as the frame before it did, or else the first.
  void takeRefined(const SolvedJobs& solved) {
    const SolvedPath& path = solved.path;
    if (solved.numbers.empty() || (path.figures.keeps_given && path.depth_scales.empty())) return;
    JobPoses poses(plan_.jobs.size());
    for (size_t job = 0, i = 0; job < poses.size(); ++job) {
      if (i + 1 < solved.numbers.size() && solved.numbers[i + 1] == job) ++i;
      const Pose found_from_given =
          path.world_from_sensors[i] * plan_.jobs[solved.numbers[i]].worldFromSensor().inverse();
      poses[job] = rigid(found_from_given * plan_.jobs[job].worldFromSensor());
    }
    followFound(poses, solved);
  }

  /// The poses are rounded as a pose file rounds them, so that fusing with that file gives the
  /// same bits.
  void followFound(const JobPoses& poses, const SolvedJobs& solved) {
    const std::vector<double>& scales = solved.path.depth_scales;
    double squares = 0;
    for (size_t i = 0; i < scales.size(); ++i) {
      plan_.jobs[solved.numbers[i]].depth_scale = scales[i];
      squares += (scales[i] - 1) * (scales[i] - 1);
    }
    if (!scales.empty())
      report.scale_spread = std::sqrt(squares / static_cast<double>(scales.size()));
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
  const Observer& observer_;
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

PoseReport findPoses(FusionPlan& plan, const FusionOptions& options, const Observer& observer,
                     const Path& output) {
  PoseSearch search(plan, observer);
  try {
    if (options.track || options.refine)
      search.run(options, options.save_poses.empty() ? output : options.save_poses);
    const StopScope anywhere(observer.should_stop);
    search.report.has_balanced_colors = balanceColors(plan, options, observer);
  } catch (const Interrupted&) {
    search.report.interrupted = true;
    return search.report;
  }
  if (options.save_poses.empty()) return search.report;
  const Dataset& dataset = *plan.datasets[0];
  writePoseFile(options.save_poses,
                search.report.found
                    ? *search.report.found
                    : poseFileOf(dataset, plan, givenPoses(plan), PoseOrigin::kGiven),
                dataset);
  if (search.report.scale_spread) {
    observer.warn(Message(options.save_poses,
                          " has no room for the depths' scales, so fusing with it as {poses} gives "
                          "a worse model than this run"));
  }
  return search.report;
}

}  // namespace tsdf
