#include "raycast/ray_scene.h"

#include <array>
#include <deque>
#include <map>

#include "base/parallel.h"
#include "blocks/summary.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

constexpr int16_t kUnobserved = SurfaceBlock::kUnobserved;

/// A block's mean distances and colours, in a quarter of the memory of its sums.
struct MeanBlock {
  std::array<int16_t, kBlockVoxels> levels;
  std::array<Rgba, kBlockVoxels> colors;
};

void takeMeans(const BlockView& block, uint32_t min_weight, MeanBlock& means) {
  for (int i = 0; i < kBlockVoxels; ++i) {
    const Voxel voxel = block.voxels[i];
    means.colors[i] = block.colors != nullptr ? meanColorOf(block.colors[i]) : 0;
    means.levels[i] = kUnobserved;
    if (weightOf(voxel) < min_weight) continue;
    const int32_t level = roundToInt(meanSampleOf(voxel) * SurfaceBlock::kLevelsPerSample);
    // Rounding must not move a voxel to the other side.
    means.levels[i] = static_cast<int16_t>(sumOf(voxel) < 0 ? std::min(level, -1) : level);
  }
}

class MeanVolume {
 public:
  MeanVolume(BlockStream& stream, uint32_t min_weight) {
    for (BlockChunk chunk; !(chunk = stream.next()).blocks.empty(); chunk = {}) {
      const size_t first = keys_.size();
      for (const BlockView& block : chunk.blocks) keys_.push_back(block.key);
      blocks_.resize(keys_.size());
      parallelFor(chunk.blocks.size(), 16,
                  [&](size_t i) { takeMeans(chunk.blocks[i], min_weight, blocks_[first + i]); });
    }
  }

  [[nodiscard]] const std::vector<BlockKey>& keys() const { return keys_; }

  /// Fills in all but the crossed cells.
  void gather(BlockKey key, SurfaceBlock& block) const {
    std::array<const MeanBlock*, 27> near{};
    for (int i = 0; i < 27; ++i) near[i] = find(key + Int3{i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1});
    for (int z = -1; z <= kBlockSide + 1; ++z) {
      for (int y = -1; y <= kBlockSide + 1; ++y) {
        for (int x = -1; x <= kBlockSide + 1; ++x) {
          const Int3 voxel{x, y, z};
          const MeanBlock* holder = near[13 + dot(blockOf(voxel), Int3{1, 3, 9})];
          block.levels[SurfaceBlock::levelIndex(voxel)] =
              holder != nullptr ? holder->levels[indexInBlock(voxel)] : kUnobserved;
          if (std::min({x, y, z}) < 0 || std::max({x, y, z}) > kBlockSide) continue;
          block.colors[SurfaceBlock::colorIndex(voxel)] =
              holder != nullptr ? holder->colors[indexInBlock(voxel)] : 0;
        }
      }
    }
  }

 private:
  [[nodiscard]] const MeanBlock* find(BlockKey key) const {
    const auto found = std::lower_bound(keys_.begin(), keys_.end(), key);
    return found != keys_.end() && *found == key ? &blocks_[found - keys_.begin()] : nullptr;
  }

  std::vector<BlockKey> keys_;
  std::deque<MeanBlock> blocks_;
};

/// Marks the cells that the surface crosses, and returns whether there are any.
bool markCrossedCells(SurfaceBlock& block) {
  std::ranges::fill(block.crossed, 0);
  for (int i = 0; i < kBlockVoxels; ++i) {
    const int16_t* first = &block.levels[SurfaceBlock::levelIndex(voxelInBlock(i))];
    int16_t least = *first;
    int16_t most = *first;
    for (int corner = 1; corner < 8 && least != kUnobserved; ++corner) {
      const int16_t level = first[SurfaceBlock::levelIndex(cornerOfCell(corner) - Int3{1, 1, 1})];
      least = std::min(least, level);
      most = std::max(most, level);
    }
    const bool crossed = least != kUnobserved && least < 0 && most >= 0;
    block.crossed[i / kSliceVoxels] |= static_cast<uint64_t>(crossed) << i % kSliceVoxels;
  }
  return std::ranges::any_of(block.crossed, [](uint64_t bits) { return bits != 0; });
}

/// Moves the keys to an anchor, and sorts the blocks into groups.
void indexBlocks(RayScene& scene) {
  Bounds keys;
  for (const BlockKey key : scene.keys) keys.take(key.as<double>());
  const Double3 size = (keys.size() + Double3{1, 1, 1}) * kBlockSide;
  if (std::max({size.x, size.y, size.z}) > kRayReach) {
    throw InputError(concat("the volume is more than ", kRayReach * scene.voxel_size_m,
                            " m across, which is too far for a ray. Render its parts alone."));
  }
  scene.anchor = keys.min_m.as<int32_t>();
  scene.size = size.as<int32_t>();
  std::map<Int3, std::vector<int32_t>> groups;
  for (size_t i = 0; i < scene.keys.size(); ++i) {
    const BlockKey key = scene.keys[i] = scene.keys[i] - scene.anchor;
    groups.try_emplace(blockOf(key), kBlockVoxels, -1).first->second[indexInBlock(key)] =
        static_cast<int32_t>(i);
  }
  for (const auto& [key, numbers] : groups) {
    scene.group_keys.push_back(key);
    scene.group_blocks.insert(scene.group_blocks.end(), numbers.begin(), numbers.end());
  }
}

}  // namespace

size_t raySceneBytes(size_t blocks) { return blocks * (sizeof(MeanBlock) + sizeof(SurfaceBlock)); }

RayScene makeRayScene(BlockStream& blocks, const MeshRule& rule) {
  const MeanVolume volume(blocks, rule.min_weight);
  const std::vector<BlockKey>& keys = volume.keys();
  RayScene scene;
  scene.voxel_size_m = rule.voxel_size_m;
  // Pages that are reserved and never written cost nothing.
  scene.blocks.reserve(keys.size());
  constexpr size_t kRoundBlocks = 512;
  Array<SurfaceBlock> round(kRoundBlocks);
  std::array<bool, kRoundBlocks> crossed{};
  for (size_t first = 0; first < keys.size(); first += kRoundBlocks) {
    const size_t count = std::min(kRoundBlocks, keys.size() - first);
    parallelFor(count, 8, [&](size_t i) {
      volume.gather(keys[first + i], round[i]);
      crossed[i] = markCrossedCells(round[i]);
    });
    for (size_t i = 0; i < count; ++i) {
      if (!crossed[i]) continue;
      scene.blocks.push_back(round[i]);
      scene.keys.push_back(keys[first + i]);
    }
  }
  if (!scene.keys.empty()) indexBlocks(scene);
  return scene;
}

}  // namespace tsdf
