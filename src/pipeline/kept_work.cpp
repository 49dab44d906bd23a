#include "pipeline/kept_work.h"

#include "base/outputs.h"
#include "io/datasets/found_poses.h"
#include "pipeline/map_output.h"

namespace tsdf {
namespace {

constexpr std::string_view kSameCommand = "To go on, run the same command again.";
constexpr std::string_view kUseCheckpoint =
    "With --checkpoint SECONDS, the same command goes on where it stopped.";

}  // namespace

Path WorkKeeper::saved(const Path& path, const std::function<void(const Path&)>& write) {
  call_.begin("keeping the work so far");
  try {
    write(path);
    return path;
  } catch (const Error& error) {
    call_.warn(Message("some work could not be kept: ", error.message()));
    return {};
  }
}

Path WorkKeeper::savePoses(const PoseList& poses, std::string_view tag) {
  return saved(unusedPathBeside(main_output_, tag, ".poses"),
               [&](const Path& path) { writePoseFile(path, poses, *run_.plan.datasets[0]); });
}

/// A part takes the name of the run's volume only if that loses no frame, and the run can be
/// resumed from it. Part of a shard could be merged as if it were whole, and an uncarved volume has
/// all the frames of a carved one.
Path WorkKeeper::pathForPart() const {
  std::error_code error;
  const Path& volume = run_.asked.volume;
  const bool loses_nothing = !std::filesystem::exists(volume, error) ||
                             std::filesystem::equivalent(run_.asked.resume, volume, error);
  if (!volume.empty() && loses_nothing && !run_.options.shard && !run_.options.carve) return volume;
  return unusedPathBeside(main_output_, ".part", ".tsdf");
}

void WorkKeeper::keepPosesSoFar() {
  const bool has_checkpoint = !run_.options.checkpoint.empty();
  const Path file =
      run_.poses.found && !has_checkpoint ? savePoses(*run_.poses.found, ".kept") : Path();
  call_.note(concat("interrupted before any frame was fused. ",
                    file.empty() ? "" : concat(file, " holds the poses, for --poses. "),
                    has_checkpoint ? kSameCommand : kUseCheckpoint));
}

void WorkKeeper::keepFoundPoses() {
  const FusionOptions& options = run_.options;
  // A pose file cannot hold the depths' scales, so no run could go on from it.
  if (!run_.poses.found || run_.poses.scale_spread || run_.plan.datasets.size() > 1 ||
      !options.checkpoint.empty())
    return;
  // TUM's lines leave out lost frames, and would give scans another motion to be de-skewed by.
  const bool are_saved = !options.save_poses.empty() && extensionOf(options.save_poses) != ".tum";
  run_.pose_file = are_saved ? options.save_poses : savePoses(*run_.poses.found, ".kept");
  if (!run_.pose_file.empty()) call_.note(concat(run_.pose_file, " holds the poses."));
}

Path WorkKeeper::keepFusedPart(const Fusion& fusion) {
  const FusionOptions& options = run_.options;
  const size_t frames_done = fusion.counts.frames_done;
  const size_t frames = shareOf<FrameJob>(options.shard.value_or(Shard{}), run_.plan.jobs).size();
  std::string text = concat(fusion.interrupted ? "interrupted" : "stopped", " after ",
                            groupedText(frames_done), " of ", countText(frames, "frame"), ". ");
  if (fusion.interrupted && fusion.checkpoint) {
    call_.note(concat(text, options.checkpoint, " holds them. ", kSameCommand));
    return {};
  }

  keepFoundPoses();
  run_.volume = saved(pathForPart(), [&](const Path& path) { fusion.map->save(path); });
  if (!run_.volume.empty())
    text +=
        concat(run_.volume, options.carve ? " holds them, not fully carved. " : " holds them. ");
  const bool can_resume = !run_.volume.empty() && !options.carve && !options.shard &&
                          (!run_.poses.found || !run_.pose_file.empty());
  if (fusion.interrupted) {
    text += can_resume ? "To go on:\n" + commandsToResume(run_, frames_done)
                       : concat("This run cannot be resumed. ", kUseCheckpoint);
  }
  call_.note(std::string(trimmed(text)));
  return run_.volume;
}

void WorkKeeper::keepWholeVolume(const Fusion& fusion, const Path& saved_volume) {
  const std::string cause =
      call_.observer.should_stop() ? "interrupted after the last frame. " : "";
  if (fusion.checkpoint)
    return call_.note(concat(cause, run_.options.checkpoint, " holds all frames. ", kSameCommand));

  keepFoundPoses();
  run_.volume = !saved_volume.empty() ? saved_volume
                                      : saved(unusedPathBeside(main_output_, ".kept", ".tsdf"),
                                              [&](const Path& path) { fusion.map->save(path); });
  if (run_.volume.empty()) return;
  std::string text = concat(cause, run_.volume, " holds the whole volume.");
  // After a failure, the same options would only fail again.
  const std::vector<Path>& outputs = run_.asked.meshes;
  if (!outputs.empty() && !cause.empty()) text += " To go on:\n" + commandsForOutputs(run_);
  if (cause.empty() && !std::ranges::all_of(outputs, isMapPath)) {
    text += concat(" `tsdf_fuse mesh` makes the meshes from it",
                   run_.meshes_need_frames ? ", with the datasets as --photos." : ".");
  }
  if (cause.empty() && std::ranges::any_of(outputs, isMapPath))
    text += " `tsdf_fuse export` makes the map from it.";
  call_.note(text);
}

}  // namespace tsdf
