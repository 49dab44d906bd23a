#include "pipeline/posing/path_parts.h"

#include "base/file.h"
#include "slam/constants.h"

namespace tsdf {
namespace {

/// "3, 17 to 25 and more", by the frames' places in their dataset.
std::string stretchesOf(std::span<const size_t> jobs, const FusionPlan& plan) {
  constexpr size_t kMostShown = 5;
  std::vector<std::string> stretches;
  size_t first = 0;
  for (size_t last = 0; first < jobs.size() && stretches.size() < kMostShown; first = ++last) {
    while (last + 1 < jobs.size() && jobs[last + 1] == jobs[last] + 1) ++last;
    stretches.push_back(
        concat(frameIndexOf(plan.jobs[jobs[first]]),
               last > first ? concat(" to ", frameIndexOf(plan.jobs[jobs[last]])) : ""));
  }
  return join(stretches, ", ") + (first < jobs.size() ? " and more" : "");
}

Message whatTrackingNeeds(const FusionPlan& plan) {
  const bool has_photos = std::ranges::any_of(
      plan.jobs, [](const FrameJob& job) { return job.color && !job.source->color.empty(); });
  return Message("Frames must overlap, and show more than a bare wall or corridor",
                 plan.hasImages() ? Message(". Check {intrinsics} too") : Message(),
                 has_photos ? Message(", and try {no-color}") : Message());
}

/// Returns what the user is to be told of the files. A lone frame has no pose worth keeping.
Message saveParts(std::span<const PathPart> parts, const FusionPlan& plan, const Path& output) {
  if (parts[0].size() < 2) return {};
  if (output.empty()) return Message(" With {save-poses FILE}, each part's poses are kept.");
  const Path folder = unusedPathBeside(output, ".parts", "");
  std::error_code error;
  if (std::filesystem::create_directory(folder, error); error)
    throwWriteError(folder, error.value());
  const Dataset& dataset = *plan.datasets[0];
  for (size_t i = 0; i < parts.size() && parts[i].size() > 1; ++i) {
    writePoseFile(folder / concat(i + 1, ".txt"),
                  poseFileOf(dataset, plan, posesOfPart(parts[i], plan), PoseOrigin::kFound),
                  dataset);
  }
  return Message(" ", folder, " holds each part's poses. To fuse the largest, pass ",
                 Setting{"poses", toText(folder / "1.txt")}, " in place of {track}.");
}

}  // namespace

JobPoses posesOfPart(const PathPart& part, const FusionPlan& plan) {
  Pose world_from_part = part.front().second.inverse();
  for (const auto& [number, pose] : part) {
    const FrameJob& job = plan.jobs[number];
    if (const std::optional<Pose> given = job.poseOfFrame(frameIndexOf(job))) {
      world_from_part = rigid(*given) * pose.inverse();
      break;
    }
  }
  JobPoses poses(plan.jobs.size());
  for (const auto& [number, pose] : part) poses[number] = world_from_part * pose;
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

void requireMostInOnePart(std::span<const PathPart> parts, const FusionPlan& plan,
                          const Path& output) {
  size_t frames = 0;
  for (const PathPart& part : parts) frames += part.size();
  if (2 * parts[0].size() >= frames) return;
  throw InputError(Message(
      plan.datasets[0]->path, ": the path is not determined. It falls into ",
      groupedText(parts.size()), " parts that nothing joins, and the largest has only ",
      groupedText(parts[0].size()), " of ", countText(frames, "frame"), ". ",
      whatTrackingNeeds(plan), ". Rough {poses} and {refine} would hold the parts together.",
      saveParts(parts, plan, output)));
}

Message describeLost(std::span<const size_t> lost, std::span<const PathPart> parts,
                     const FusionPlan& plan) {
  size_t with_readings = 0;
  for (const PathPart& part : parts) with_readings += part.size();
  const size_t unplaced = with_readings - parts[0].size();
  Message causes;
  if (lost.size() > unplaced)
    causes = Message(". Too few readings are in ", groupedText(lost.size() - unplaced), " of them");
  if (unplaced > 0) causes = Message(causes, ". ", whatTrackingNeeds(plan));
  Message apart;
  if (parts.size() > 1 && parts[1].size() > 2 * kSlam.most_interpolated) {
    const size_t a = frameIndexOf(plan.jobs[parts[1].front().first]);
    const size_t b = frameIndexOf(plan.jobs[parts[1].back().first]);
    apart = Message(". Of these, ", groupedText(parts[1].size()),
                    " hold together; to fuse them on their own, pass ",
                    Setting{"frames", concat(std::min(a, b), ":", std::max(a, b) + 1)});
  }
  return Message(plan.datasets[0]->path, ": tracking lost ", groupedText(lost.size()), " of ",
                 countText(plan.jobs.size(), "frame"),
                 ", which are not fused: ", stretchesOf(lost, plan), causes, apart);
}

}  // namespace tsdf
