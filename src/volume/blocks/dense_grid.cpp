#include "volume/blocks/dense_grid.h"

#include "base/parallel.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

Double3 roundEach(Double3 a) { return {std::round(a.x), std::round(a.y), std::round(a.z)}; }

void requireMemoryFor(Double3 size, double most_voxels, const MemoryBudget& memory,
                      const std::string& where) {
  const double voxels = size.x * size.y * size.z;
  const double bytes = voxels * 2 * sizeof(float);
  const std::string facts =
      concat(where, ": a dense grid would be ", fixedText(size.x, 0), " x ", fixedText(size.y, 0),
             " x ", fixedText(size.z, 0), " voxels, or ", bytesText(bytes));
  if (voxels > most_voxels || std::max({size.x, size.y, size.z}) > 1 << 24) {
    throw InputError(Message(facts, ". Crop it with {bounds}, or raise {max-voxels}."));
  }
  // Encoding holds up to two more copies.
  memory.require(static_cast<size_t>(std::min(3 * bytes, 1e18)), facts + ". Writing it",
                 "crop it with {bounds}");
}

}  // namespace

Bounds observedCentres(BlockStream& blocks, double voxel_size_m,
                       const std::optional<Bounds>& crop) {
  Bounds centres;
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    for (const BlockView& block : chunk.blocks) {
      for (int i = 0; i < kBlockVoxels; ++i) {
        if (block.voxels[i] == 0) continue;
        const Double3 centre_m = voxelCentre(block.key, voxelInBlock(i)) * voxel_size_m;
        if (!crop || crop->holds(centre_m)) centres.take(centre_m);
      }
    }
  }
  return centres;
}

DenseGrid denseGridOf(BlockStream& blocks, const VolumeSettings& settings, const Bounds& centres,
                      double most_voxels, const MemoryBudget& memory, const std::string& where) {
  const Double3 size = roundEach(centres.size() / settings.voxel_size_m) + Double3{1, 1, 1};
  requireMemoryFor(size, most_voxels, memory, where);
  DenseGrid grid{
      size.as<int32_t>(), centres.min_m, settings.voxel_size_m, settings.truncation_m, {}, {}};
  grid.distances_m.assign(grid.count(), std::numeric_limits<float>::quiet_NaN());
  grid.weights.assign(grid.count(), 0);

  const Bounds inside{{}, size - Double3{1, 1, 1}};
  const Double3 origin = grid.origin_m / grid.voxel_size_m;
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty(); chunk = {}) {
    parallelFor(chunk.blocks.size(), 16, [&](size_t number) {
      const BlockView& block = chunk.blocks[number];
      const Double3 first = roundEach(voxelCentre(block.key, {}) - origin);
      for (int i = 0; i < kBlockVoxels; ++i) {
        const Double3 at = first + voxelInBlock(i).as<double>();
        if (block.voxels[i] == 0 || !inside.holds(at)) continue;
        const size_t index = grid.indexOf(at.as<int32_t>());
        grid.distances_m[index] = static_cast<float>(distanceM(block.voxels[i], grid.truncation_m));
        grid.weights[index] = static_cast<float>(weightOf(block.voxels[i])) / kFullWeight;
      }
    });
  }
  return grid;
}

}  // namespace tsdf
