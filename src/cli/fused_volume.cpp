#include "cli/fused_volume.h"

#include "core/mesher.h"
#include "core/volume_sum.h"

namespace tsdf {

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
  options.weighting = options.weighting.value_or(stored.weighting);
  options.cloud_method = options.cloud_method.value_or(stored.cloud_method);
}

void ResumedVolume::requireFits(const FusionPlan& plan) const {
  const VolumeHeader& stored = file_.header();
  requireSameSettings(stored.settings, name_, plan.settings, "this run");
  const bool adds_scans = std::ranges::any_of(
      plan.datasets, [](const auto& dataset) { return dataset->scans.has_value(); });
  if (adds_scans && stored.hasScans() &&
      plan.settings.cloud_method != stored.settings.cloud_method) {
    throw InputError(concat(name_, ": its cloud method is ", nameOf(stored.settings.cloud_method),
                            ", and this run's is ", nameOf(plan.settings.cloud_method),
                            ". Leave out --cloud-method."));
  }
}

FusedVolume::FusedVolume(const SparseVolume& fresh, const ResumedVolume* resumed,
                         const Observer& observer)
    : fresh_(fresh), resumed_(resumed) {
  if (resumed == nullptr) return;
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
