#include "pipeline/fusion/resume.h"

#include "base/option_rows.h"
#include "volume/frames/settings.h"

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
  VolumeSettings stored = file.header().settings;
  const std::vector<Option> stored_rows = settingRows(stored);
  const std::vector<Option> rows = settingRows(options);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!options.given.has(rows[i].name)) rows[i].assign(stored_rows[i].values());
  }
  // The stored band may be out of range for another voxel size, whose error is the one to give.
  if (options.voxel_size_m != stored.voxel_size_m && !options.given.has("truncation"))
    options.truncation_m = 0;
  options.find_object = false;
  options.image_range = commonRange(file.header().ledger, false);
  options.scan_range = commonRange(file.header().ledger, true);
  for (DatasetInput& input : options.inputs) {
    const ReadingFilters& filters = file.header().filters;
    input.dataset.drop_edges |= filters.drop_edges;
    if (filters.full_confidence == 0 || input.dataset.full_confidence) continue;
    input.dataset.full_confidence = filters.full_confidence;
    input.dataset.min_confidence = filters.min_confidence;
  }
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

}  // namespace tsdf
