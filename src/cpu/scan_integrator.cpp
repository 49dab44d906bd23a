#include "cpu/scan_integrator.h"

#include <atomic>
#include <utility>

#include "base/parallel.h"
#include "rules/scan_samples.h"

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

/// A bit for each voxel of the store that a scan's rays have crossed.
class CrossedVoxels {
 public:
  explicit CrossedVoxels(BlockStore& store) : store_(store) {
    for (size_t shard = 0; shard < BlockStore::kShards; ++shard) {
      slices_[shard].resize(store.shard(shard).blocks.size() * kBlockSide);
    }
  }

  /// Marks the stored voxels that the surfel's ray shows to be free. Any thread may call it.
  void mark(const ScanView& view, const Surfel& surfel) {
    PackedKey key = kNoKey;
    uint64_t* slices = nullptr;
    forEachFreeVoxel(view, surfel, [&](Int3 voxel) {
      if (key != packKey(blockOf(voxel))) {
        key = packKey(blockOf(voxel));
        slices = slicesOf(key);
      }
      if (slices == nullptr) return;
      const std::atomic_ref<uint64_t> slice(slices[voxel.z & 7]);
      const uint64_t bit = uint64_t{1} << indexInBlock(voxel) % kSliceVoxels;
      if ((slice.load(std::memory_order_relaxed) & bit) == 0)
        slice.fetch_or(bit, std::memory_order_relaxed);
    });
  }

  /// Takes back the marks near the surfel. Any thread may call it, once all rays are marked.
  void shield(const ScanView& view, const Surfel& surfel) {
    forEachShieldedBlock(view, surfel,
                         [&](BlockKey block, int first_z, int last_z, uint64_t voxels) {
                           uint64_t* slices = slicesOf(packKey(block));
                           for (int z = first_z; z <= last_z && slices != nullptr; ++z) {
                             const std::atomic_ref<uint64_t> slice(slices[z]);
                             if ((slice.load(std::memory_order_relaxed) & voxels) != 0)
                               slice.fetch_and(~voxels, std::memory_order_relaxed);
                           }
                         });
  }

  void addFreeSpaceAndReset() {
    parallelFor(BlockStore::kShards, [&](size_t shard) {
      for (size_t slice = 0; slice < slices_[shard].size(); ++slice) {
        uint64_t left = std::exchange(slices_[shard][slice], 0);
        StoredBlock& block = store_.shard(shard).blocks[slice / kBlockSide];
        if (left == 0 || block.voxels == nullptr || !hasWeight(block.voxels)) continue;
        Voxel* voxels = store_.voxelsOf(block);
        for (; left != 0; left &= left - 1)
          voxels[slice % kBlockSide * kSliceVoxels + lowestBit(left)] += kFreeSpace;
      }
    });
  }

 private:
  /// Null for a block that is not stored.
  uint64_t* slicesOf(PackedKey key) {
    const size_t shard = BlockStore::shardOf(key);
    const uint32_t number = store_.shard(shard).find(key);
    return number != KeyIndex::kAbsent ? &slices_[shard][size_t{number} * kBlockSide] : nullptr;
  }

  BlockStore& store_;
  ByShard<uint64_t> slices_;
};

}  // namespace

void ScanIntegrator::integrate(std::span<const ScanView> batch, Pass pass, BlockStore& store) {
  makeSurfels(batch, pass);
  if (pass == Pass::kCarve) {
    carve(batch, store);
    return;
  }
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

void ScanIntegrator::carve(std::span<const ScanView> batch, BlockStore& store) const {
  CrossedVoxels crossed(store);
  for (size_t i = 0; i < batch.size(); ++i) {
    const std::vector<Surfel>& surfels = scans_[i].surfels;
    parallelFor(surfels.size(), 256,
                [&](size_t surfel) { crossed.mark(batch[i], surfels[surfel]); });
    parallelFor(surfels.size(), 256,
                [&](size_t surfel) { crossed.shield(batch[i], surfels[surfel]); });
    crossed.addFreeSpaceAndReset();
  }
}

}  // namespace tsdf
