#include "pipeline/kept_work.h"

#include "base/outputs.h"
#include "datasets/found_poses.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kSameCommand = "To go on, run the same command again.";
constexpr std::string_view kUseCheckpoint =
    "With --checkpoint SECONDS, the same command goes on where it stopped.";

std::string sentences(const std::string& first, const std::string& second) {
  return second.empty() ? first : concat(first, " ", second);
}

/// The part may take the name of --volume only if no frame is lost by that.
Path pathForPart(const FuseToFilesOptions& asked, const Path& main_output) {
  std::error_code error;
  const Path& volume = asked.volume;
  const bool is_resumed = fs::equivalent(asked.resume, volume, error);
  if (!volume.empty() && (is_resumed || !fs::exists(volume, error))) return volume;
  return unusedPathBeside(main_output, ".part", ".tsdf");
}

}  // namespace

std::string keepFoundPoses(UnfinishedRun& run, const Path& main_output) {
  if (!run.poses.found || run.plan.datasets.size() > 1) return {};
  // TUM's lines leave out lost frames, and would give scans another motion to be de-skewed by.
  if (run.poses.saved && extensionOf(run.options.save_poses) != ".tum") {
    run.pose_file = run.options.save_poses;
  } else {
    run.pose_file = unusedPathBeside(main_output, ".kept", ".poses");
    writePoseFile(run.pose_file, *run.poses.found, *run.plan.datasets[0]);
  }
  return concat(run.pose_file, " holds the poses.");
}

std::string keepPosesSoFar(const UnfinishedRun& run, const Path& main_output) {
  const std::string text = "interrupted before any frame was fused. ";
  const bool has_checkpoint = !run.options.checkpoint.empty();
  Path file = run.poses.saved ? run.options.save_poses : Path();
  if (file.empty() && run.poses.found && !has_checkpoint) {
    file = unusedPathBeside(main_output, ".part", ".poses");
    writePoseFile(file, *run.poses.found, *run.plan.datasets[0]);
  }
  return concat(text, file.empty() ? "" : concat(file, " holds the poses so far. "),
                has_checkpoint ? kSameCommand : kUseCheckpoint);
}

std::string keepFusedPart(UnfinishedRun& run, const Fusion& fusion, const Path& main_output) {
  const FusionOptions& options = run.options;
  const size_t frames_done = fusion.counts.frames_done;
  const size_t frames = shareOf<FrameJob>(options.shard.value_or(Shard{}), run.plan.jobs).size();
  std::string text = concat(fusion.interrupted ? "interrupted" : "stopped", " after ",
                            groupedText(frames_done), " of ", countText(frames, "frame"), ". ");
  if (fusion.interrupted && fusion.checkpoint)
    return concat(text, options.checkpoint, " holds them. ", kSameCommand);

  // A part of a shard under the shard's name could be merged as if it were whole.
  run.volume = options.shard ? unusedPathBeside(main_output, ".part", ".tsdf")
                             : pathForPart(run.asked, main_output);
  fusion.map->save(run.volume);
  text += sentences(concat(run.volume, " holds them."), keepFoundPoses(run, main_output));
  if (!fusion.interrupted) return text;

  const bool has_lost_poses = run.poses.found && run.pose_file.empty();
  if (options.carve || options.shard || has_lost_poses)
    return concat(text, " This run cannot be resumed from that. ", kUseCheckpoint);
  return concat(text, " To go on:\n", commandsToResume(run, frames_done));
}

std::string keepWholeVolume(UnfinishedRun& run, const Fusion& fusion, const Path& main_output) {
  if (fusion.checkpoint) return concat(run.options.checkpoint, " holds all frames. ", kSameCommand);
  // The poses are small and dear, so they go first, in case the disk has no room for the volume.
  const std::string on_poses = keepFoundPoses(run, main_output);
  if (run.volume.empty()) {
    const Path kept = unusedPathBeside(main_output, ".kept", ".tsdf");
    fusion.map->save(kept);
    run.volume = kept;
  }
  const std::string text = sentences(concat(run.volume, " holds the whole volume."), on_poses);
  return run.asked.meshes.empty() ? text : concat(text, " To go on:\n", commandToMesh(run));
}

}  // namespace tsdf
