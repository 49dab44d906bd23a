#include "cpu/scan_integrator.h"

#include <atomic>
#include <utility>

#include "base/parallel.h"
#include "rules/scans/scan_samples.h"

namespace tsdf {
namespace {

/// A bit for each shard with a block in the box around the surfel's samples.
uint64_t shardsNear(const ScanView& view, const Surfel& surfel) {
  Int3 reach{kSurfelRadiusVoxels, kSurfelRadiusVoxels, kSurfelRadiusVoxels};
  if (!usesPlane(view, surfel)) {
    const Float3 way = rayTo(view, surfel).direction * view.truncation_voxels;
    reach = (greaterEach(way, -way) + Float3{1.01F, 1.01F, 1.01F}).as<int32_t>();
  }
  const Int3 voxel = SurfelPlace(view, surfel).voxel;
  constexpr int kCubeBits = 3 + BlockStore::kCubeBits;
  const Int3 first = cellAt(voxel - reach, kCubeBits);
  const Int3 last = cellAt(voxel + reach, kCubeBits);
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

/// Adds the samples that fall in one shard. The others go to a block that nobody reads, which is
/// cheaper than a branch.
class ShardWriter {
 public:
  ShardWriter(BlockStore& store, size_t shard, bool remove)
      : store_(store), shard_(shard), sign_(remove ? -1 : 1) {}

  [[gnu::flatten]] void add(const ScanView& view, const Surfel& surfel) {
    const int64_t sign = sign_;
    forEachSample(view, surfel, [this, sign](Int3 voxel, int32_t sample, int32_t weight) {
      recentAt(voxel).voxels[indexInBlock(voxel)] +=
          makeVoxel(sample, 1) * static_cast<uint64_t>(sign * weight);
    });
    if (isColor(surfel.color)) addColor(view, surfel);
  }

 private:
  struct Recent {
    BlockKey key{kKeyReach, 0, 0};
    uint32_t number = KeyIndex::kAbsent;
    Voxel* voxels = nullptr;
  };

  void addColor(const ScanView& view, const Surfel& surfel) {
    forEachSample(view, surfel, [&](Int3 voxel, int32_t /*sample*/, int32_t weight) {
      const uint32_t number = recentAt(voxel).number;
      if (number == KeyIndex::kAbsent) return;
      store_.colorsOf(store_.shard(shard_).blocks[number])[indexInBlock(voxel)].add(
          surfel.color, sign_ * colorWeightOf(weight));
    });
  }

  const Recent& recentAt(Int3 voxel) {
    const BlockKey key = blockOf(voxel);
    Recent& recent = recent_[(key.x & 15) | (key.y & 15) << 4 | (key.z & 7) << 8];
    if (((recent.key.x ^ key.x) | (recent.key.y ^ key.y) | (recent.key.z ^ key.z)) != 0)
        [[unlikely]] {
      recent = lookUp(key);
    }
    return recent;
  }

  [[gnu::noinline]] Recent lookUp(BlockKey key) {
    if (BlockStore::shardOf(packKey(key)) != shard_)
      return {key, KeyIndex::kAbsent, elsewhere_.data()};
    const uint32_t number = store_.shard(shard_).insert(packKey(key));
    return {key, number, store_.voxelsOf(store_.shard(shard_).blocks[number])};
  }

  BlockStore& store_;
  size_t shard_;
  int32_t sign_;
  std::array<Recent, 2048> recent_{};
  std::array<Voxel, kBlockVoxels> elsewhere_{};
};

}  // namespace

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
  struct Place {
    size_t scan = 0;
    size_t surfel = 0;
  };
  std::array<Place, BlockStore::kShards> places{};
  const auto add_until_full = [&](size_t shard) {
    ShardWriter writer(store, shard, pass == Pass::kRemove);
    auto [i, next] = places[shard];
    for (; i < batch.size(); ++i, next = 0) {
      const ScanView view = batch[i];
      const std::span<const uint32_t> near = scans_[i].near[shard];
      for (; next < near.size() && !store.isFull(); ++next)
        writer.add(view, scans_[i].surfels[near[next]]);
      if (next < near.size()) break;
    }
    places[shard] = {i, next};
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
      makers_[worker].make(batch[i], pass == Pass::kCarve, scan.surfels);
      for (auto& surfels : scan.near) surfels.clear();
      for (uint32_t surfel = 0; surfel < scan.surfels.size() && pass != Pass::kCarve; ++surfel) {
        for (uint64_t left = shardsNear(batch[i], scan.surfels[surfel]); left != 0;
             left &= left - 1) {
          scan.near[lowestBit(left)].push_back(surfel);
        }
      }
    }
  });
}

}  // namespace tsdf
