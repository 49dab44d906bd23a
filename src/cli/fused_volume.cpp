#include "cli/fused_volume.h"

#include "core/mesher.h"
#include "core/volume_sum.h"

namespace tsdf {

namespace {

/// Takes the range from the stored frames of the dataset's kind, if they all have the same.
void inheritRange(const Ledger& ledger, InputOptions& input) {
  const bool is_scans = openDataset(input.path, input.dataset).scans.has_value();
  std::set<std::pair<double, double>> ranges_m;
  for (const auto& [frame, times] : ledger) {
    if ((frame.kind == FrameKind::kScan) == is_scans)
      ranges_m.emplace(frame.min_depth_m, frame.max_depth_m);
  }
  if (ranges_m.size() != 1) return;
  input.min_depth_m = input.min_depth_m.value_or(ranges_m.begin()->first);
  input.max_depth_m = input.max_depth_m.value_or(ranges_m.begin()->second);
}

}  // namespace

ResumedVolume::ResumedVolume(const Path& path, FusionOptions& options)
    : name_(toText(path)), file_(path) {
  if (options.carve) {
    throw InputError(name_ +
                     ": --carve needs all frames in one run, so it cannot go with --resume. Leave "
                     "out one of them.");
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
  for (InputOptions& input : options.inputs) inheritRange(file_.header().ledger, input);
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

FusedVolume::FusedVolume(const SparseVolume& fresh, const ResumedVolume* resumed,
                         const Observer& observer)
    : fresh_(fresh), resumed_(resumed) {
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

std::unique_ptr<BlockStream> FusedVolume::blocks() const {
  return resumed_ != nullptr ? sumOfBlocks(resumed_->file().blocks(), fresh_.blocks())
                             : fresh_.blocks();
}

Mesh FusedVolume::mesh(double min_weight) const {
  if (resumed_ == nullptr) return fresh_.mesh(min_weight)();
  return extractMesh(*blocks(), meshRule(sum_.settings, min_weight));
}

}  // namespace tsdf
