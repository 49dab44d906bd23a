#include "cli/fused_volume.h"

#include "blocks/volume_sum.h"
#include "run/rank_blocks.h"

namespace tsdf {

namespace {

/// That of the stored frames of one kind, if they all have the same.
std::optional<DepthRange> commonRange(const Ledger& ledger, bool of_scans) {
  std::set<std::pair<double, double>> ranges_m;
  for (const auto& [frame, times] : ledger) {
    if ((frame.kind == FrameKind::kScan) == of_scans)
      ranges_m.emplace(frame.min_depth_m, frame.max_depth_m);
  }
  if (ranges_m.size() != 1) return std::nullopt;
  return DepthRange{ranges_m.begin()->first, ranges_m.begin()->second};
}

}  // namespace

ResumedVolume::ResumedVolume(const Path& path, const Path& output, FusionOptions& options)
    : name_(toText(path)), file_(path) {
  if (options.carve) {
    throw InputError(name_ +
                     ": --carve needs all frames in one run, so it cannot go with --resume. Leave "
                     "out one of them.");
  }
  if (options.shard) {
    throw InputError(name_ +
                     ": with --resume every shard would hold it. Leave that out, and name it to "
                     "`merge` with the shards.");
  }
  if (std::error_code error;
      !options.checkpoint.empty() && std::filesystem::equivalent(path, output, error)) {
    throw InputError(name_ +
                     ": with --checkpoint the run may be repeated, so it cannot replace the volume "
                     "that it resumes. Name another --volume.");
  }
  if (!file_.unknownLayers().empty()) {
    throw InputError(concat(name_, ": adding frames would lose its layer '",
                            file_.unknownLayers()[0].name,
                            "', which this release does not know. Use a newer tsdf_fuse."));
  }
  const VolumeSettings& stored = file_.header().settings;
  options.voxel_size_m = options.voxel_size_m.value_or(stored.voxel_size_m);
  if (options.voxel_size_m == stored.voxel_size_m)
    options.truncation_m = options.truncation_m.value_or(stored.truncation_m);
  options.image_range = commonRange(file_.header().ledger, false);
  options.scan_range = commonRange(file_.header().ledger, true);
  options.weighting = options.weighting.value_or(stored.weighting);
  options.cloud_method = options.cloud_method.value_or(stored.cloud_method);
}

void ResumedVolume::requireFits(const FusionPlan& plan) const {
  const VolumeHeader& stored = file_.header();
  requireSameSettings(stored.settings, name_, plan.settings, "this run");
  if (plan.hasScans() && stored.hasScans() &&
      plan.settings.cloud_method != stored.settings.cloud_method) {
    throw InputError(concat(name_, ": its cloud method is ", nameOf(stored.settings.cloud_method),
                            ", and this run's is ", nameOf(plan.settings.cloud_method),
                            ". Leave out --cloud-method."));
  }
}

FusedVolume::FusedVolume(const SparseVolume& fresh, Communicator* ranks,
                         const ResumedVolume* resumed, const Observer& observer)
    : fresh_(fresh), ranks_(ranks), resumed_(resumed) {
  if (const uint64_t repeats = fresh.header().frameCount() - fresh.header().ledger.size();
      repeats > 0) {
    observer.warn(
        concat(countText(repeats, "frame"),
               " of this run had the same data and pose as another, and so count more than once"));
  }
  if (resumed == nullptr) return;
  if (fresh.header().hasColor() && !resumed->file().header().hasColor()) {
    observer.warn(
        resumed->name() +
        ": it has no colour, and this run adds some. Pass --no-color if it was made with that");
  }
  sum_ = resumed->file().header();
  addHeader(sum_, resumed->name(), fresh.header(), "this run", observer.warn);
}

bool FusedVolume::addsNothing() const {
  if (fresh_.hasSpilled() || !fresh_.backend().isEmpty()) return false;
  return freshBlocks()->next().blocks.empty();
}

std::unique_ptr<BlockStream> FusedVolume::freshBlocks() const {
  return ranks_ != nullptr ? gatherBlocks(*ranks_, fresh_.blocks()) : fresh_.blocks();
}

std::unique_ptr<BlockStream> FusedVolume::blocks() const {
  return resumed_ != nullptr ? sumOfBlocks(resumed_->file().blocks(), freshBlocks())
                             : freshBlocks();
}

PendingMesh FusedVolume::meshInPlace(double min_weight, size_t free_bytes) const {
  return resumed_ == nullptr && ranks_ == nullptr ? fresh_.mesh(min_weight, free_bytes) : nullptr;
}

}  // namespace tsdf
