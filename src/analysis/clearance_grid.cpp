#include "analysis/clearance_grid.h"

#include <algorithm>
#include <cmath>

#include "volume/blocks/stream_adapters.h"
#include "volume/map/distance_field.h"

namespace tsdf {
namespace {

/// Distances are asked for this many voxels at a time.
constexpr size_t kClearancePoints = size_t{1} << 18;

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

}  // namespace tsdf
