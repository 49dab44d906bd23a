#include "analysis/planning_maps.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "volume/blocks/stream_adapters.h"
#include "volume/frames/settings.h"
#include "volume/map/distance_field.h"
#include "volume/mesh/mesher.h"

namespace tsdf {
namespace {

/// Distances are asked for this many voxels at a time.
constexpr size_t kClearancePoints = size_t{1} << 18;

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
  const uint32_t min_weight = leastWeightFor(options.min_weight, field);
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

size_t bytesForClearance(Map& map, const Bounds& bounds) {
  if (bounds.empty()) return 0;
  const VolumeSummary& summary = map.summary();
  const size_t block_bytes = (summary.blocks - summary.colored_blocks) * blockBytes(false) +
                             summary.colored_blocks * blockBytes(true);
  const Double3 pages =
      floorEach(bounds.size() / (map.header().settings.voxel_size_m * kPageSide)) +
      Double3{2, 2, 2};
  // The blocks have an index, and are loaded through a stream into a map that keeps as much slack.
  return block_bytes / 16 * 17 + 2 * streamBytes() + DistanceField::mostWorkBytes(map.memory()) +
         static_cast<size_t>(std::min(pages.x * pages.y * pages.z * kPageBytes, 0x1p50)) +
         kClearancePoints * (sizeof(Double3) + sizeof(Clearance));
}

void fillWithClearance(DenseGrid& grid, Map& map, const ClearanceOptions& options) {
  const Double3 last_m =
      grid.origin_m + (grid.size - Int3{1, 1, 1}).as<double>() * grid.voxel_size_m;
  // Pages are quicker to make all at once than as each part below comes to them.
  map.updateClearance(options, Region{arrayOf(grid.origin_m), arrayOf(last_m)});
  const size_t part = std::min(grid.count(), kClearancePoints);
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

OccupancyRows::OccupancyRows(Field field, const OccupancyOptions& options,
                             const std::optional<Bounds>& crop)
    : field_(std::move(field)), options_(options), crop_(crop) {
  constexpr double kMostCells = 1 << 28;
  forEachVoxelBetweenHeights(field_, options, crop,
                             [&](Double3 centre, Voxel) { centres_.take(centre); });
  if (centres_.empty()) {
    throw InputError(
        concat("nothing is known between the heights ", options.min_height_m, " and ",
               options.max_height_m, " m along ", nameOf(options.up),
               ". Give the lower one first, and check which axis is up and where the floor is."));
  }
  const Double3 size = centres_.size() + Double3{1, 1, 1};
  if (size.x * size.y > kMostCells) {
    throw InputError(concat("the map would have ", size.x, " x ", size.y,
                            " cells, and the limit is ",
                            groupedText(static_cast<uint64_t>(kMostCells)), ". Crop the volume."));
  }
  const double voxel_m = field_.settings.voxel_size_m;
  layout_ = {static_cast<int>(size.x),
             static_cast<int>(size.y),
             voxel_m,
             {(centres_.min_m.x - 0.5) * voxel_m, (centres_.min_m.y - 0.5) * voxel_m},
             {}};
}

void OccupancyRows::read(size_t first_row, std::span<Occupancy> cells) const {
  std::ranges::fill(cells, Occupancy::kUnknown);
  const size_t first = first_row * layout_.width;
  forEachVoxelBetweenHeights(field_, options_, crop_, [&](Double3 centre, Voxel voxel) {
    const Double3 place = centre - centres_.min_m;
    const auto number = static_cast<size_t>(place.y * layout_.width + place.x);
    if (number < first || number >= first + cells.size()) return;
    Occupancy& cell = cells[number - first];
    cell = std::max(cell, sumOf(voxel) < 0 ? Occupancy::kOccupied : Occupancy::kFree);
  });
}

OccupancyMap occupancyOf(const Field& field, const OccupancyOptions& options,
                         const MemoryBudget& memory) {
  const OccupancyRows rows(field, options, {});
  OccupancyMap map = rows.layout();
  const size_t cells = size_t{1} * map.width * map.height;
  memory.require(cells * sizeof(Occupancy),
                 concat("a map of ", map.width, " x ", map.height, " cells"), "crop the volume");
  map.cells.resize(cells);
  rows.read(0, map.cells);
  return map;
}

}  // namespace tsdf
