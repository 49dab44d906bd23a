#include "run/resume.h"

namespace tsdf {
namespace {

/// The range of the stored frames of one kind, if they all have the same.
std::optional<DepthRange> commonRange(const Ledger& ledger, bool of_scans) {
  std::set<std::pair<double, double>> ranges_m;
  for (const auto& [frame, entry] : ledger) {
    if ((frame.kind == FrameKind::kScan) == of_scans)
      ranges_m.emplace(frame.min_depth_m, frame.max_depth_m);
  }
  if (ranges_m.size() != 1) return std::nullopt;
  return DepthRange{ranges_m.begin()->first, ranges_m.begin()->second};
}

}  // namespace

VolumeFile openToResume(const Path& path, const Path& output, FusionOptions& options) {
  VolumeFile file(path);
  const auto refuse_if = [&](bool condition, const Message& reason) {
    if (condition) throw InputError(Message(path, ": ", reason));
  };
  refuse_if(
      options.carve,
      "{carve} needs all frames in one run, so it cannot go with {resume}. Leave out one of them.");
  refuse_if(options.shard.has_value(),
            "with {resume} every shard would hold it. Leave that out, and name it to `merge` with "
            "the shards.");
  std::error_code error;
  refuse_if(!options.checkpoint.empty() && std::filesystem::equivalent(path, output, error),
            "with {checkpoint} the run may be repeated, so it cannot replace the volume that it "
            "resumes. Name another {volume}.");
  if (!file.unknownLayers().empty()) {
    throw InputError(concat(path, ": adding frames would lose its layer '",
                            file.unknownLayers()[0].name,
                            "', which this release does not know. Use a newer tsdf_fuse."));
  }
  const VolumeSettings& stored = file.header().settings;
  options.voxel_size_m = options.voxel_size_m.value_or(stored.voxel_size_m);
  if (options.voxel_size_m == stored.voxel_size_m)
    options.truncation_m = options.truncation_m.value_or(stored.truncation_m);
  options.image_range = commonRange(file.header().ledger, false);
  options.scan_range = commonRange(file.header().ledger, true);
  options.weighting = options.weighting.value_or(stored.weighting);
  options.cloud_method = options.cloud_method.value_or(stored.cloud_method);
  for (InputOptions& input : options.inputs) {
    const ReadingFilters& filters = file.header().filters;
    input.dataset.drop_edges |= filters.drop_edges;
    if (filters.full_confidence == 0 || input.dataset.full_confidence) continue;
    input.dataset.full_confidence = filters.full_confidence;
    input.dataset.min_confidence = filters.min_confidence;
  }
  if (!options.region) options.region = stored.region;
  options.free_space |= stored.free_space;
  options.reference_depth_m = options.reference_depth_m.value_or(stored.reference_depth_m);
  return file;
}

void addResumed(const VolumeFile& stored, Map& map, const Observer& observer) {
  if (map.header().hasColor() && !stored.header().hasColor()) {
    observer.warn(Message(
        stored.path(),
        ": it has no colour, and this run adds some. Pass {no-color} if it was made with that"));
  }
  map.include(stored, observer.warn);
}

void requireFirstPoseToResume(const FusionPlan& plan, const Path& stored) {
  if (std::ranges::any_of(plan.jobs,
                          [](const FrameJob& job) { return job.source->why_no_pose.empty(); }))
    return;
  throw InputError(
      Message(stored,
              ": with no pose at all, {track} cannot place the frames in this volume's world. Give "
              "the first frame's pose with {poses}, or track all frames in one run."));
}

std::string adviseOnFindingPoses(const FusionOptions& options, bool poses_saved) {
  std::string text = "interrupted before any frame was fused. ";
  if (poses_saved) text += concat(options.save_poses, " holds the poses so far. ");
  return text + (options.checkpoint.empty() ? "With --checkpoint SECONDS such a run can be resumed."
                                            : "To go on, run the same command again.");
}

std::string adviseOnResuming(const FusionPlan& plan, const FusionOptions& options,
                             const Fusion& fusion, const Path& volume) {
  const size_t frames_done = fusion.counts.frames_done;
  const size_t jobs = options.shard.value_or(Shard{}).of<FrameJob>(plan.jobs).size();
  std::string text = concat("interrupted after ", groupedText(frames_done), " of ",
                            countText(jobs, "frame"), ". ");
  if (fusion.checkpoint)
    return concat(text, options.checkpoint, " holds them. To go on, run the same command again.");
  if (!fusion.interrupted && !volume.empty())
    return concat(text, volume, " is complete. `tsdf_fuse mesh` and `render` can read it.");
  if (options.shard)
    return text + "Nothing was saved; with --checkpoint SECONDS a shard can be resumed.";
  if (volume.empty()) return text + "Nothing was saved; with --volume FILE a run can be resumed.";
  if (options.carve)
    return concat(text, volume,
                  " holds what was done, but --carve cannot be resumed: run it again.");

  if ((options.track || options.refine) && options.save_poses.empty())
    return concat(text, volume,
                  " holds them, but the poses that were found are gone: run it again, with "
                  "--checkpoint SECONDS.");
  const FrameJob& next = plan.jobs[frames_done];
  size_t input = 0;
  while (plan.datasets[input].get() != next.dataset) ++input;
  const FrameSlice& slice = options.inputs[input].frames;
  text += concat(volume, " holds them. To go on, run it again",
                 plan.datasets.size() > 1 ? concat(" on ", next.dataset->path, " alone") : "",
                 " with --resume ", volume, " --frames ", next.source - next.dataset->frames.data(),
                 ":", slice.stop ? toText(*slice.stop) : "",
                 slice.step != 1 ? concat(":", slice.step) : "");
  if (options.track || options.refine)
    text += concat(", and with --poses ", options.save_poses,
                   " in place of --track, --refine and --save-poses");
  if (input + 1 == plan.datasets.size()) return text;
  return concat(text, ", and then with --resume ", volume, " on the datasets after it");
}

}  // namespace tsdf
