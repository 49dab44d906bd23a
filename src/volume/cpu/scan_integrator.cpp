#include "volume/cpu/scan_integrator.h"

#include <atomic>
#include <utility>

#include "base/parallel.h"
#include "rules/scans/bridge_samples.h"
#include "volume/cpu/shard_writer.h"

namespace tsdf {
namespace {

/// A box around the surfel's samples.
VoxelBox boxOf(const ScanView& view, const Surfel& surfel) {
  Int3 reach{kSurfelRadiusVoxels, kSurfelRadiusVoxels, kSurfelRadiusVoxels};
  if (!usesPlane(view, surfel)) {
    const Float3 way = rayTo(view, surfel).direction * view.truncation_voxels;
    reach = (greaterEach(way, -way) + Float3{1.01F, 1.01F, 1.01F}).as<int32_t>();
  }
  const Int3 voxel = SurfelPlace(view, surfel).voxel;
  return {voxel - reach, voxel + reach};
}

/// A bit for each shard with a block in the box.
uint64_t shardsIn(const VoxelBox& box) {
  constexpr int kCubeBits = 3 + BlockStore::kCubeBits;
  const Int3 first = cellAt(box.first, kCubeBits);
  const Int3 last = cellAt(box.last, kCubeBits);
  uint64_t shards = 0;
  for (int x = first.x; x <= last.x; ++x) {
    for (int y = first.y; y <= last.y; ++y) {
      for (int z = first.z; z <= last.z; ++z) {
        shards |= uint64_t{1} << BlockStore::shardOf(
                      packKey(Int3{x, y, z} * (1 << BlockStore::kCubeBits)));
      }
    }
  }
  return shards;
}

}  // namespace

void ScanIntegrator::Scan::sortIntoShards(const ScanView& view) {
  for (auto& numbers : near) numbers.clear();
  for (uint32_t surfel = 0; surfel < surfels.size(); ++surfel) {
    for (uint64_t left = shardsIn(boxOf(view, surfels[surfel])); left != 0; left &= left - 1)
      near[lowestBit(left)].push_back(surfel);
  }
  for (auto& triangles : near_bridges) triangles.clear();
  for (const SurfelTriangle& bridge : bridges) {
    const auto [a, b, c] = bridge.corners;
    const VoxelBox box = Bridge(view, surfels[a], surfels[b], surfels[c]).box();
    for (uint64_t left = shardsIn(box); left != 0; left &= left - 1)
      near_bridges[lowestBit(left)].push_back(bridge);
  }
}

void ScanIntegrator::integrate(std::span<const ScanView> batch, Pass pass, BlockStore& store) {
  makeSurfels(batch, pass);
  if (pass != Pass::kCarve) addSamples(batch, pass, store);
  for (size_t i = 0; i < batch.size(); ++i) {
    if (pass == Pass::kCarve || batch[i].free_space)
      crossed_.apply(batch[i], scans_[i].surfels, pass, store);
  }
}

void ScanIntegrator::addSamples(std::span<const ScanView> batch, Pass pass,
                                BlockStore& store) const {
  ByShard<NearSurfels> left;
  for (size_t shard = 0; shard < BlockStore::kShards; ++shard) {
    for (size_t i = 0; i < batch.size(); ++i)
      left[shard].push_back({&batch[i], scans_[i].surfels.data(), scans_[i].near[shard],
                             scans_[i].near_bridges[shard]});
  }
  const auto add_until_full = [&](size_t shard) {
    addToShard(left[shard], pass == Pass::kRemove, shard, store);
  };
  parallelFor(BlockStore::kShards, add_until_full);
  while (store.isFull()) {
    store.makeRoom();
    parallelFor(BlockStore::kShards, add_until_full);
  }
}

void ScanIntegrator::makeSurfels(std::span<const ScanView> batch, Pass pass) {
  const size_t workers = std::min<size_t>(threadCount(), batch.size());
  makers_.resize(std::max(makers_.size(), workers));
  scans_.resize(std::max(scans_.size(), batch.size()));
  std::atomic<size_t> next = 0;
  parallelFor(workers, [&](size_t worker) {
    for (size_t i = next++; i < batch.size(); i = next++) {
      Scan& scan = scans_[i];
      makers_[worker].make(batch[i], pass == Pass::kCarve, scan.surfels, scan.bridges);
      if (pass != Pass::kCarve) scan.sortIntoShards(batch[i]);
    }
  });
}

}  // namespace tsdf
