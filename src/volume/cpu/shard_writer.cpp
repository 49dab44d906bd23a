#include "volume/cpu/shard_writer.h"

#include "rules/scans/bridge_samples.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/cpu/shard_writer.cpp"
#include <hwy/foreach_target.h>
// These must come after foreach_target.h.
#include <hwy/highway.h>

#include "base/mask_bits.h"

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

/// Adds the samples that fall in one shard. The others go to a block that nobody reads, which is
/// cheaper than a branch.
class ShardWriter {
 public:
  ShardWriter(BlockStore& store, size_t shard, bool remove)
      : store_(store), shard_(shard), sign_(remove ? -1 : 1) {}

  void add(const ScanView& view, const Surfel& surfel) {
    if (addsWholePatch(view, surfel)) {
      addPatch(PlanePatch(view, surfel));
    } else {
      forEachSample(view, surfel, [this, sign = sign_](Int3 voxel, int32_t sample, int32_t weight) {
        recentAt(voxel).voxels[indexInBlock(voxel)] += wordOf(sample, sign * weight);
      });
    }
    if (!isColor(surfel.color)) return;
    forEachSample(view, surfel, [&](Int3 voxel, int32_t /*sample*/, int32_t weight) {
      addColor(voxel, surfel.color, weight);
    });
  }

  void add(const ScanView& view, const Bridge& bridge) {
    if (bridge.hasArea()) addPrism(bridge.prism(view));
    if (!bridge.hasColor()) return;
    bridge.forEachSample(view, [&](Int3 voxel, int32_t /*sample*/, int32_t weight) {
      addColor(voxel, bridge.colorAt(voxel), weight);
    });
  }

 private:
  struct Recent {
    BlockKey key{kKeyReach, 0, 0};
    uint32_t number = KeyIndex::kAbsent;
    Voxel* voxels = nullptr;
  };

  static Voxel wordOf(int32_t sample, int32_t weight) {
    return makeVoxel(int64_t{sample * weight}, 0) + static_cast<uint64_t>(int64_t{weight});
  }

  /// A patch lies in up to 2x2x2 blocks, which are looked up once for all of its samples.
  void addPatch(const PlanePatch& patch) {
    const Int3 start{patch.first.x & 7, patch.first.y & 7, patch.first.z & 7};
    const int32_t sign = sign_;
    int32_t corners[PlanePatch::kVoxels];
    int32_t indices[PlanePatch::kVoxels];
    Voxel words[PlanePatch::kVoxels];
    uint32_t used_corners = 0;
    for (int i = 0; i < PlanePatch::kVoxels; ++i) {
      const Int3 voxel = start + PlanePatch::stepTo(i);
      corners[i] = dot(blockOf(voxel), Int3{1, 2, 4});
      indices[i] = indexInBlock(voxel);
      words[i] = wordOf(patch.samples[i], sign * patch.weights[i]);
      used_corners |= static_cast<uint32_t>(std::min(patch.weights[i], 1)) << corners[i];
    }
    Voxel* blocks[8];
    for (; used_corners != 0; used_corners &= used_corners - 1) {
      const int corner = lowestBit(used_corners);
      blocks[corner] = recentAt(patch.first + cornerOfCell(corner) * 3).voxels;
    }
    for (uint64_t left = positiveBits(patch.weights); left != 0; left &= left - 1) {
      const int i = lowestBit(left);
      blocks[corners[i]][indices[i]] += words[i];
    }
  }

  /// Clips many rows at once, and then adds to each a block's width at a time.
  void addPrism(const Prism& prism) {
    constexpr int kRows = 32;
    const auto [first, last] = prism.box;
    const int rows_in_slice = last.y - first.y + 1;
    const int rows = rows_in_slice > 0 ? rows_in_slice * (last.z - first.z + 1) : 0;
    const float per_slice = 1 / static_cast<float>(std::max(rows_in_slice, 1));
    for (int start = 0; start < rows; start += kRows) {
      int32_t ys[kRows];
      int32_t zs[kRows];
      int32_t firsts[kRows];
      int32_t lasts[kRows];
      uint32_t filled = 0;
      for (int i = 0; i < kRows; ++i) {
        const auto slice = static_cast<int>((static_cast<float>(start + i) + 0.5F) * per_slice);
        ys[i] = first.y + start + i - slice * rows_in_slice;
        zs[i] = first.z + slice;
        const Prism::Run run = prism.runAt(ys[i], zs[i]);
        firsts[i] = run.first;
        lasts[i] = run.last;
        filled |= (uint32_t{run.first <= run.last} & uint32_t{start + i < rows}) << i;
      }
      for (; filled != 0; filled &= filled - 1) {
        const int i = lowestBit(filled);
        addRun(prism, {firsts[i], lasts[i]}, ys[i], zs[i]);
      }
    }
  }

  void addRun(const Prism& prism, Prism::Run run, int y, int z) {
    const int32_t weight = sign_ * prism.weight;
    for (int x = run.first - ((prism.origin.x + run.first) & 7); x <= run.last; x += kBlockSide) {
      const Int3 voxel = prism.origin + Int3{x, y, z};
      Voxel* HWY_RESTRICT const row = recentAt(voxel).voxels + indexInBlock(voxel);
#pragma GCC unroll 1
      for (int i = 0; i < kBlockSide; ++i) {
        const int32_t is_in_run = int32_t{x + i >= run.first} & int32_t{x + i <= run.last};
        row[i] += wordOf(prism.sampleAt({x + i, y, z}), weight & -is_in_run);
      }
    }
  }

  void addColor(Int3 voxel, Rgba color, int32_t weight) {
    const uint32_t number = recentAt(voxel).number;
    if (number == KeyIndex::kAbsent) return;
    store_.colorsOf(store_.shard(shard_).blocks[number])[indexInBlock(voxel)].add(
        color, sign_ * colorWeightOf(weight));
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

HWY_FLATTEN void addNearSurfels(std::span<NearSurfels> scans, bool remove, size_t shard,
                                BlockStore& store) {
  ShardWriter writer(store, shard, remove);
  for (auto& [shared_view, surfels, numbers, bridges] : scans) {
    const ScanView view = *shared_view;
    size_t done = 0;
    for (; done < numbers.size() && !store.isFull(); ++done) {
      prefetchLine(surfels + numbers[std::min(done + 8, numbers.size() - 1)]);
      writer.add(view, surfels[numbers[done]]);
    }
    numbers = numbers.subspan(done);
    for (; !bridges.empty() && !store.isFull(); bridges = bridges.subspan(1)) {
      const auto [a, b, c] = bridges.front().corners;
      writer.add(view, Bridge(view, surfels[a], surfels[b], surfels[c]));
    }
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(addNearSurfels);

void addToShard(std::span<NearSurfels> scans, bool remove, size_t shard, BlockStore& store) {
  HWY_DYNAMIC_DISPATCH(addNearSurfels)(scans, remove, shard, store);
}

}  // namespace tsdf
#endif
