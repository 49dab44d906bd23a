#include "analysis/planning_maps.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "frames/settings.h"
#include "mesh/mesher.h"

namespace tsdf {
namespace {

/// A point in the map's axes: right, ahead and up.
Double3 fromAbove(Double3 point, MapUp up) {
  if (up == MapUp::kZ) return point;
  return up == MapUp::kY ? Double3{point.x, -point.z, point.y}
                         : Double3{point.x, point.z, -point.y};
}

/// Calls `visit(centre, voxel)` for the voxels that count, with centres from above and in voxels.
template <typename Visit>
void forEachVoxelBetweenHeights(const Field& field, const OccupancyOptions& options,
                                const std::optional<Bounds>& crop, const Visit& visit) {
  const double voxel_m = field.settings.voxel_size_m;
  const uint32_t min_weight = meshRule(field.settings, options.min_weight).min_weight;
  const std::unique_ptr<BlockStream> blocks = field.blocks();
  for (BlockChunk chunk; !(chunk = blocks->next()).blocks.empty(); chunk = {}) {
    for (const BlockView& block : chunk.blocks) {
      for (int i = 0; i < kBlockVoxels; ++i) {
        if (weightOf(block.voxels[i]) < min_weight) continue;
        const Double3 in_world = voxelCentre(block.key, voxelInBlock(i));
        const Double3 centre = fromAbove(in_world, options.up);
        if (centre.z * voxel_m >= options.min_height_m &&
            centre.z * voxel_m <= options.max_height_m &&
            (!crop || crop->holds(in_world * voxel_m)))
          visit(centre, block.voxels[i]);
      }
    }
  }
}

}  // namespace

void fillWithClearance(DenseGrid& grid, Map& map, const ClearanceOptions& options) {
  const Double3 last_m =
      grid.origin_m + (grid.size - Int3{1, 1, 1}).as<double>() * grid.voxel_size_m;
  // Pages are quicker to make all at once than as each part below comes to them.
  map.updateClearance(options, Region{arrayOf(grid.origin_m), arrayOf(last_m)});
  const size_t part = std::min(grid.count(), size_t{1} << 18);
  std::vector<Double3> points_m(part);
  std::vector<Clearance> answers(part);
  for (size_t first = 0; first < grid.count(); first += part) {
    const size_t count = std::min(part, grid.count() - first);
    for (size_t i = 0; i < count; ++i) {
      const size_t row = (first + i) / grid.size.x;
      const Vec3<size_t> voxel{(first + i) % grid.size.x, row % grid.size.y, row / grid.size.y};
      points_m[i] = grid.origin_m + voxel.as<double>() * grid.voxel_size_m;
    }
    map.clearance({{points_m.data(), true, count}, answers.data()}, options);
    for (size_t i = 0; i < count; ++i) grid.distances_m[first + i] = answers[i].distance_m;
  }
  grid.truncation_m = options.max_distance_m;
}

OccupancyMap occupancyOf(const Field& field, const OccupancyOptions& options,
                         const std::optional<Bounds>& crop) {
  constexpr double kMostCells = 1 << 28;
  Bounds centres;
  forEachVoxelBetweenHeights(field, options, crop,
                             [&](Double3 centre, Voxel) { centres.take(centre); });
  if (centres.empty()) {
    throw InputError(
        concat("nothing is known between the heights ", options.min_height_m, " and ",
               options.max_height_m, " m along ", nameOf(options.up),
               ". Give the lower one first, and check which axis is up and where the floor is."));
  }
  const Double3 size = centres.size() + Double3{1, 1, 1};
  if (size.x * size.y > kMostCells) {
    throw InputError(concat("the map would have ", size.x, " x ", size.y,
                            " cells, and the limit is ",
                            groupedText(static_cast<uint64_t>(kMostCells)), ". Crop the volume."));
  }
  const double voxel_m = field.settings.voxel_size_m;
  OccupancyMap map{static_cast<int>(size.x),
                   static_cast<int>(size.y),
                   voxel_m,
                   {(centres.min_m.x - 0.5) * voxel_m, (centres.min_m.y - 0.5) * voxel_m},
                   std::vector<Occupancy>(static_cast<size_t>(size.x * size.y))};
  forEachVoxelBetweenHeights(field, options, crop, [&](Double3 centre, Voxel voxel) {
    const Double3 place = centre - centres.min_m;
    Occupancy& cell = map.cells[static_cast<size_t>(place.y * size.x + place.x)];
    cell = std::max(cell, sumOf(voxel) < 0 ? Occupancy::kOccupied : Occupancy::kFree);
  });
  return map;
}

}  // namespace tsdf
