#include "surface/object/recasting.h"

#include <cmath>
#include <utility>

#include "base/parallel.h"
#include "surface/editing/side_grid.h"

namespace tsdf {
namespace {

/// Lengths are in voxels.
struct CastRule {
  /// Blurring wears a bead down. With this radius a single row of them survives, and at this depth
  /// a sheet of them ends about where the measured surface does.
  static constexpr float kBeadRadius = 1.7F;
  static constexpr float kBeadDepth = 1.2F;
  /// The added bars have at least this radius before blurring, so that they can be printed.
  static constexpr float kLeastBarRadius = 2.2F;
  /// Each round of the kernel (1, 2, 1) reaches one voxel farther.
  static constexpr int kBlurRounds = 3;
  /// Distances from the beads are cut off here.
  static constexpr float kReach = 3;
  /// The cast has faded into the measured surface where a sound bead is so much the nearest.
  static constexpr float kFading = 1.5F;
  /// The back of a cast may lie inside a thick body. So it ends in air only where this share of the
  /// voxels around was seen to be empty.
  static constexpr float kLeastOpenShare = 0.05F;
};

constexpr Double3 kHalf{0.5, 0.5, 0.5};

VoxelBox widened(const VoxelBox& box, int voxels) {
  const Int3 margin{voxels, voxels, voxels};
  return {box.first - margin, box.last + margin};
}

VoxelBox blocksOf(const VoxelBox& voxels) { return {blockOf(voxels.first), blockOf(voxels.last)}; }

VoxelBox voxelsInReachOf(const Bead& bead) {
  return VoxelBox::around(floorEach(bead.centre + kHalf).as<int32_t>(),
                          static_cast<int>(std::lround(bead.radius + CastRule::kReach)));
}

/// A value for each voxel of a block, and of the margin that blurring needs.
class Field {
 public:
  Field(BlockKey key, float value)
      : box(widened(VoxelBox::of(key), CastRule::kBlurRounds)),
        values_(size_t{kSide} * kSide * kSide, value) {}

  float& operator[](Int3 voxel) {
    const Int3 at = voxel - box.first;
    return values_[(at.z * kSide + at.y) * kSide + at.x];
  }

  /// Only the block's own values are right afterwards.
  void blur() {
    std::vector<float> before;
    for (int round = 0; round < CastRule::kBlurRounds; ++round) {
      for (const size_t step : {1, kSide, kSide * kSide}) {
        before = values_;
        for (size_t i = step; i + step < before.size(); ++i)
          values_[i] = (before[i - step] + before[i + step] + 2 * before[i]) / 4;
      }
    }
  }

  VoxelBox box;

 private:
  static constexpr int kSide = kBlockSide + 2 * CastRule::kBlurRounds;

  std::vector<float> values_;
};

using OldBlocks = std::map<BlockKey, std::array<Voxel, kBlockVoxels>>;

class BlockCaster {
 public:
  BlockCaster(BlockKey key, const OldBlocks& old, const MeshRule& rule, double truncation_m)
      : key_(key),
        old_(old),
        least_weight_(rule.min_weight),
        samples_per_voxel_(static_cast<float>(kMaxSample * rule.voxel_size_m / truncation_m)),
        to_cast_(key, CastRule::kReach),
        to_sound_(key, CastRule::kReach),
        to_frayed_(key, CastRule::kReach),
        openness_(key, 0) {
    forEachCell(openness_.box, [&](Int3 voxel) {
      const Voxel seen = old_.at(blockOf(voxel))[indexInBlock(voxel)];
      if (isObserved(seen) && sumOf(seen) >= 0) openness_[voxel] = 1;
    });
  }

  void add(const Bead& bead) {
    const VoxelBox reach = voxelsInReachOf(bead);
    const VoxelBox& box = to_cast_.box;
    forEachCell({greaterEach(reach.first, box.first), lesserEach(reach.last, box.last)},
                [&](Int3 voxel) {
                  const float distance =
                      static_cast<float>(length(voxel.as<double>() - bead.centre)) - bead.radius;
                  to_cast_[voxel] = std::min(to_cast_[voxel], distance);
                  Field& to_like = bead.role == Bead::Role::kSound ? to_sound_ : to_frayed_;
                  to_like[voxel] = std::min(to_like[voxel], distance);
                  if (bead.role == Bead::Role::kAdded && distance < 1) openness_[voxel] = 1;
                });
  }

  void finish(Recast::Block& block) {
    to_cast_.blur();
    openness_.blur();
    block.voxels = old_.at(key_);
    forEachCell(VoxelBox::of(key_), [&](Int3 voxel) {
      const int at = indexInBlock(voxel);
      if (const std::optional<float> sample = recastSample(voxel, block.voxels[at])) {
        const uint32_t weight = std::max<uint32_t>(least_weight_, kFullWeight);
        block.voxels[at] = makeVoxel(static_cast<int64_t>(double{*sample} * weight), weight);
        block.is_on_cast[at] = std::fabs(to_cast_[voxel]) < 1;
      }
    });
  }

 private:
  [[nodiscard]] bool isObserved(Voxel voxel) const { return weightOf(voxel) >= least_weight_; }

  /// Returns nothing for a voxel that stays as it is.
  std::optional<float> recastSample(Int3 voxel, Voxel old) {
    const float lead = to_sound_[voxel] - to_frayed_[voxel];
    const float share = std::min(1 + lead / CastRule::kFading, 1.0F);
    const float sample =
        std::clamp<float>(to_cast_[voxel] * samples_per_voxel_, -kMaxSample, kMaxSample);
    if (share <= 0 || to_frayed_[voxel] >= CastRule::kReach ||
        (sample >= 0 && openness_[voxel] < CastRule::kLeastOpenShare))
      return std::nullopt;
    return isObserved(old) ? share * sample + (1 - share) * meanSampleOf(old) : sample;
  }

  BlockKey key_;
  const OldBlocks& old_;
  uint32_t least_weight_;
  float samples_per_voxel_;
  /// The distances to the nearest bead, to the nearest sound one, and to the nearest other.
  Field to_cast_;
  Field to_sound_;
  Field to_frayed_;
  /// It is 1 where there is air.
  Field openness_;
};

using BeadsByBlock = std::map<BlockKey, std::vector<const Bead*>>;

/// The blocks that are recast, each with the beads that bear on it.
BeadsByBlock sortIntoBlocks(std::span<const Bead> beads) {
  BeadsByBlock sorted;
  for (const Bead& bead : beads) {
    if (bead.role != Bead::Role::kSound)
      forEachCell(blocksOf(voxelsInReachOf(bead)), [&](BlockKey key) { sorted[key]; });
  }
  for (const Bead& bead : beads) {
    forEachCell(blocksOf(widened(voxelsInReachOf(bead), CastRule::kBlurRounds)), [&](BlockKey key) {
      if (const auto found = sorted.find(key); found != sorted.end())
        found->second.push_back(&bead);
    });
  }
  return sorted;
}

/// Copies those blocks and their neighbours. One that the volume lacks is empty.
OldBlocks readAround(const BeadsByBlock& recast, BlockStream& blocks, const MemoryBudget& memory) {
  BlockKeys keys;
  for (const auto& [key, beads] : recast)
    forEachCell(VoxelBox::around(key, 1), [&](BlockKey near) { keys.push_back(near); });
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  memory.require((keys.size() + recast.size()) * sizeof(Recast::Block), "mending the object",
                 Message("use a larger {voxel}"));
  OldBlocks old;
  for (const BlockKey& key : keys) old[key].fill(0);
  for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty();) {
    for (const BlockView& block : chunk.blocks) {
      if (const auto found = old.find(block.key); found != old.end())
        std::copy_n(block.voxels, kBlockVoxels, found->second.begin());
    }
  }
  return old;
}

}  // namespace

Bead Bead::behind(const Vertex& vertex, double voxel_size_m, Role role) {
  return {vertex.position_m / voxel_size_m - kHalf -
              (vertex.normal * CastRule::kBeadDepth).as<double>(),
          CastRule::kBeadRadius, role};
}

Bead Bead::ofBar(Double3 centre_m, double radius_m, double voxel_size_m) {
  return {centre_m / voxel_size_m - kHalf,
          std::max(static_cast<float>(radius_m / voxel_size_m), CastRule::kLeastBarRadius),
          Role::kAdded};
}

Recast::Recast(std::span<const Bead> beads, BlockStream& blocks, const MeshRule& rule,
               double truncation_m, const MemoryBudget& memory)
    : voxel_size_m_(rule.voxel_size_m), blocks_(std::make_shared<std::map<BlockKey, Block>>()) {
  const BeadsByBlock sorted = sortIntoBlocks(beads);
  const OldBlocks old = readAround(sorted, blocks, memory);
  BlockKeys keys;
  for (const auto& [key, own] : sorted) keys.push_back(blocks_->try_emplace(key).first->first);
  parallelFor(keys.size(), [&](size_t i) {
    BlockCaster caster(keys[i], old, rule, truncation_m);
    for (const Bead* bead : sorted.at(keys[i])) caster.add(*bead);
    caster.finish(blocks_->at(keys[i]));
  });
  std::erase_if(*blocks_, [](const auto& entry) { return !hasWeight(entry.second.voxels.data()); });
}

bool Recast::hasShaped(const Vertex& vertex) const {
  // A vertex lies on the edge between two voxels, and off both of them.
  constexpr Double3 kSlack{1e-3, 1e-3, 1e-3};
  const Double3 place = vertex.position_m / voxel_size_m_ - kHalf;
  const auto is_on_cast = [&](Double3 corner) {
    const Int3 voxel = corner.as<int32_t>();
    const auto found = blocks_->find(blockOf(voxel));
    return found != blocks_->end() && found->second.is_on_cast[indexInBlock(voxel)];
  };
  return is_on_cast(floorEach(place + kSlack)) || is_on_cast(-floorEach(kSlack - place));
}

BlockSource Recast::laidOver(BlockSource blocks) const {
  return [source = std::move(blocks), recast = blocks_] {
    return streamFrom([under = source(), recast, next = recast->begin()]() mutable {
      BlockChunk chunk = under->next();
      const std::vector<BlockView> own = std::exchange(chunk.blocks, {});
      const auto lay_next = [&](const ColorVoxel* colors) {
        chunk.blocks.push_back({next->first, next->second.voxels.data(), colors});
        ++next;
      };
      for (const BlockView& block : own) {
        while (next != recast->end() && next->first < block.key) lay_next(nullptr);
        if (next != recast->end() && next->first == block.key) {
          lay_next(block.colors);
        } else {
          chunk.blocks.push_back(block);
        }
      }
      while (own.empty() && next != recast->end()) lay_next(nullptr);
      return chunk;
    });
  };
}

}  // namespace tsdf
