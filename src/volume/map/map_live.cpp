// The part of Map that forgets, and that keeps derived things up to date.

#include <cmath>

#include "volume/blocks/stream_adapters.h"
#include "volume/frames/settings.h"
#include "volume/map/map.h"
#include "volume/mesh/mesher.h"

namespace tsdf {

void Map::limitWeight(double observations) {
  if (!(observations * kFullWeight >= 1)) {
    throw InputError(concat("the weight limit is ", observations,
                            ". Give a number of observations from 1/", kFullWeight,
                            " up, such as 8."));
  }
  changing().forget({.most_weight = static_cast<uint32_t>(
                         std::min<double>(observations * kFullWeight, kMaxWeight))});
}

void Map::fade(double factor) {
  if (!(factor >= 0 && factor <= 1))
    throw InputError(
        concat("the factor is ", factor, ". Give the share of weight to keep, from 0 to 1."));
  // Each step rounds weights down, so many gentle ones would wear a map away far too soon.
  constexpr double kGentlestStep = 0.9;
  waiting_fade_ *= factor;
  if (waiting_fade_ <= kGentlestStep)
    changing().forget({.kept_share = std::exchange(waiting_fade_, 1)});
}

void Map::forgetBox(const Region& box, ForgetRule::BoxUse use) {
  requireOrdered(box, "box");
  SparseVolume& volume = changing();
  volume.forget(
      {.box_use = use,
       .box = voxelsWithin(box, settings_.voxel_size_m, volume.centre().value_or(BlockKey{}))});
}

ClearanceField Map::clearanceField(const ClearanceOptions& options) {
  constexpr int kMostVoxels = 250;
  static_assert(kMostVoxels + 1 + ClearanceField::kReachMargin <= FieldRule::kMostReach);
  const double voxel_m = settings_.voxel_size_m;
  const double voxels = options.max_distance_m / voxel_m;
  if (!(voxels > 0 && voxels < kMostVoxels + 0.5)) {
    throw InputError(Message("{max-distance} is ", options.max_distance_m,
                             ". Give a positive length of at most ", kMostVoxels,
                             " voxels, which is ", kMostVoxels * voxel_m, " m here."));
  }
  if (options.unknown_is_obstacle && !settings_.free_space) {
    throw InputError(
        Message("with {unknown-is-obstacle} all open air would be an obstacle, since this volume "
                "does not hold free space. Fuse with {free-space}."));
  }
  const FieldRule rule{static_cast<int32_t>(std::ceil(voxels)) + ClearanceField::kReachMargin,
                       holdRule(header(), options.min_weight), options.unknown_is_obstacle};
  if (distances_ && distances_->rule() != rule) distances_.reset();
  loaded().reload();
  if (hasSpilled()) {
    throw ResourceError(Message("distances need all blocks in memory, and they do not fit. Raise ",
                                Setting{gpu() != nullptr ? "gpu-memory" : "memory"},
                                ", crop the volume, or use larger voxels."));
  }
  if (!distances_) distances_ = std::make_unique<DistanceField>(rule, sums(), memory());
  return {sampleGrid(),
          rule,
          static_cast<float>(voxel_m),
          static_cast<float>(options.max_distance_m),
          true,
          kAllVoxels,
          nullptr,
          0,
          nullptr};
}

void Map::clearance(const ClearanceBatch& batch, const ClearanceOptions& options,
                    const Memory& memory, bool refines) {
  checkArrays(batch, batch.answers, sizeof(Clearance), memory);
  ClearanceField field = clearanceField(options);
  field.refines = refines;
  DistancePages& pages = distances_->pages();
  memory.on_device ? distances_->updateWithin(pages.cellsAround(field.grid, batch))
                   : distances_->updateAt(field.grid, batch);
  pages.sample(field, batch, memory.on_device);
}

ClearanceView Map::updateClearance(const ClearanceOptions& options,
                                   const std::optional<Region>& bounds) {
  if (bounds) requireOrdered(*bounds, "bounds");
  ClearanceField field = clearanceField(options);
  if (bounds) {
    // A cell is named by its first corner, which may lie before the box.
    field.cells = voxelsWithin(*bounds, settings_.voxel_size_m, field.grid.anchor);
    field.cells.first = field.cells.first - Int3{1, 1, 1};
  }
  distances_->updateWithin(field.cells);
  return distances_->pages().view(field);
}

MeshUpdates Map::meshUpdates(double min_weight) {
  const MeshRule rule = surfaceRule(header(), min_weight);
  if (loaded().hasSpilled()) spillBeforeReading();
  if (!patches_) patches_ = std::make_unique<PatchFeed>();
  return patches_->next(sums(), rule);
}

LazyScene::Picture Map::castRays(const Viewpoint& viewpoint, double min_weight) {
  const MeshRule rule = surfaceRule(header(), min_weight);
  const auto look = [&](bool afresh) {
    if (afresh) rays_ = std::make_unique<LazyScene>(rule);
    return rays_->look(loaded(), viewpoint) + streamBytes();
  };
  try {
    size_t bytes = look(!rays_ || rays_->rule() != rule);
    if (movesBlocksToRead() && bytes > memory().freeBytes()) {
      bytes = look(true);
      // Blocks give way to the surface, unless that is in vain or would invalidate a device view.
      if (bytes < memory().limitBytes() && (gpu() == nullptr || hasSpilled()))
        flushUnlessFree(bytes);
      memory().require(bytes, "casting rays takes the surface in view, which", "save the mesh");
    }
    return rays_->cast(sums());
  } catch (...) {
    rays_.reset();
    throw;
  }
}

}  // namespace tsdf
