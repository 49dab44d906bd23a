#include "pipeline/advice/diagnosis.h"

#include <algorithm>

#include "io/datasets/frame_survey.h"
#include "pipeline/advice/path_check.h"
#include "pipeline/advice/view_agreement.h"
#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

/// The check reads a few pairs of frames first, and more only if those disagree.
constexpr size_t kFirstPairs = 3;
constexpr size_t kAllPairs = 12;

bool agreeWell(const Votes& votes) {
  return 4 * votes.agreeing > votes.points && 2 * votes.agreeing > votes.overlapping &&
         votes.floatingShare() < 0.15;
}

/// Views that merely fail to overlap do not contradict each other.
bool contradict(const Votes& votes) {
  return votes.floating >= std::max(20.0, 0.03 * votes.points) && votes.floatingShare() > 0.4;
}

Message checkAgreement(const ViewPairs& pairs, const Dataset& dataset) {
  const Votes as_read = pairs.vote(std::identity());
  if (pairs.empty() || agreeWell(as_read)) return {};
  const auto percent = [](const Votes& votes) {
    return fixedText(100 * votes.agreeing / std::max(votes.overlapping, 1.0), 0);
  };
  const std::string finding =
      concat("the views disagree: ", percent(as_read),
             "% of the points that a nearby frame also shows meet its surface. ");
  if (const std::optional<Cure> cure = findCure(pairs, dataset, as_read)) {
    return Message(finding, "It fits better, at ", percent(cure->votes), "%, with ", cure->options,
                   ".", cure->alternative);
  }
  if (!pairs.showsChange() || !pairs.cameraMoves() || !contradict(as_read)) return {};
  return Message(finding,
                 "No convention or scale fits. Check that the poses belong to these frames, then ",
                 dataset.frames.empty() ? Message("{intrinsics}.")
                                        : Message("{intrinsics}, {extrinsic} and {time-offset}."));
}

/// Metres that were read as millimetres put the whole scene inside the lens.
Message checkScale(const DepthSurvey& survey, const DepthFrame& frame) {
  if (frame.type != DepthType::kFloat32 || frame.units_per_m < 100 ||
      survey.percentileM(0.5) >= 0.02)
    return {};
  return Message("most depths are under 2 cm, with a median of ", survey.percentileM(0.5),
                 " m, since the depth scale is ", frame.units_per_m,
                 " per metre; {depth-scale 1} is likely.");
}

/// A range that the user did not choose, and that drops most of the data, hints at a wrong scale.
Message checkRange(const DepthSurvey& survey, const FrameJob& job) {
  if (job.range.max_m != job.dataset->default_range.max_m || job.dataset->has_sky ||
      survey.percentileM(0.4) <= job.range.max_m)
    return {};
  return Message(
      "the median depth is ", survey.percentileM(0.5), " m, so most readings are beyond ",
      job.range.max_m,
      " m and are dropped. Check {depth-scale} (TUM and ICL-NUIM use 5000), or raise {max-depth}.");
}

Message diagnose(std::span<const FrameJob> jobs, const Dataset& dataset, size_t most_frames) {
  const size_t first_count = std::min(kFirstPairs, most_frames / 2);
  const ViewPairs first(jobs, first_count, true);
  if (first.empty()) return {};
  DepthSurvey survey;
  sampleReadings(first.first().frame, 18,
                 [&](double depth_m) { survey.depths_m.push_back(depth_m); });
  std::ranges::sort(survey.depths_m);
  Message of_range;
  if (!survey.depths_m.empty()) {
    if (Message finding = checkScale(survey, first.first().frame); !finding.empty()) return finding;
    if (jobs.size() > 1) of_range = checkRange(survey, jobs[0]);
  }
  const auto lacks_pose = [](const FrameJob& job) { return !job.source->why_no_pose.empty(); };
  if (jobs.size() == 1 || std::ranges::any_of(jobs, lacks_pose)) return of_range;
  if (agreeWell(first.vote(std::identity())))
    return of_range.empty() ? checkPhotoFit(first) : of_range;
  const size_t count = std::min(kAllPairs, most_frames / 2 - first_count);
  const Message finding = count > first_count ? checkAgreement(ViewPairs(jobs, count), dataset)
                                              : checkAgreement(first, dataset);
  return finding.empty() ? of_range : finding;
}

}  // namespace

Message checkPoses(std::span<const Pose> poses, const ViewPairs::Loader& load,
                   const Dataset& reading) {
  if (poses.size() < 2 || agreeWell(ViewPairs(poses, kFirstPairs, load).vote(std::identity())))
    return {};
  return checkAgreement(ViewPairs(poses, kAllPairs, load), reading);
}

void checkConventions(const FusionPlan& plan, const Observer& observer, size_t most_frames) {
  for (const auto& dataset : plan.datasets) {
    const auto is_its_own = [&](const FrameJob& job) { return job.dataset == dataset.get(); };
    const auto first = std::ranges::find_if(plan.jobs, is_its_own);
    const std::span<const FrameJob> jobs(first,
                                         std::find_if_not(first, plan.jobs.end(), is_its_own));
    if (jobs.empty()) continue;
    const bool keeps_poses = !dataset->options.track && !dataset->options.refine;
    const PathFindings of_path =
        keeps_poses ? checkPath(jobs, plan.settings.voxel_size_m, most_frames) : PathFindings{};
    // A wrong clock can look like a wrong convention, and a wrong convention like drift.
    Message finding = of_path.of_clock;
    if (finding.empty() && !dataset->scans) finding = diagnose(jobs, *dataset, most_frames);
    if (finding.empty()) finding = of_path.of_drift;
    if (!finding.empty()) observer.warn(Message(dataset->path, ": ", finding));
  }
}

}  // namespace tsdf
