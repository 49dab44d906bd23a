#include "volume/raycast/ray_scene.h"

#include <array>
#include <deque>
#include <ranges>
#include <utility>

#include "base/parallel.h"
#include "tsdf/errors.h"
#include "volume/blocks/summary.h"

namespace tsdf {
namespace {

constexpr int16_t kUnobserved = SurfaceBlock::kUnobserved;

/// A block's mean distances and colours, in a quarter of the memory of its sums.
struct MeanBlock {
  std::array<int16_t, kBlockVoxels> levels;
  std::array<Rgba, kBlockVoxels> colors;
  bool has_inside = false;
};

void takeMeans(const BlockView& block, const MeshRule& rule, MeanBlock& means) {
  for (int i = 0; i < kBlockVoxels; ++i) {
    means.colors[i] = block.colors != nullptr ? meanColorOf(block.colors[i]) : 0;
    means.levels[i] = SurfaceBlock::levelOf(block.voxels[i], rule);
    means.has_inside |= means.levels[i] < 0 && means.levels[i] != kUnobserved;
  }
}

class MeanVolume {
 public:
  MeanVolume(BlockStream& stream, const MeshRule& rule) {
    absent_.levels.fill(kUnobserved);
    for (BlockChunk chunk; !(chunk = stream.next()).blocks.empty(); chunk = {}) {
      const size_t first = keys_.size();
      for (const BlockView& block : chunk.blocks) keys_.push_back(block.key);
      blocks_.resize(keys_.size());
      parallelFor(chunk.blocks.size(), 16,
                  [&](size_t i) { takeMeans(chunk.blocks[i], rule, blocks_[first + i]); });
    }
  }

  [[nodiscard]] const std::vector<BlockKey>& keys() const { return keys_; }

  /// Fills in all but the crossed cells. Returns false at once if it is plain that there are none.
  bool gather(BlockKey key, SurfaceBlock& block) const {
    std::array<const MeanBlock*, 27> near{};
    for (int i = 0; i < 27; ++i) near[i] = find(key + Int3{i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1});
    const auto has_inside = [&](int corner) {
      return near[13 + dot(cornerOfCell(corner), Int3{1, 3, 9})]->has_inside;
    };
    if (std::ranges::none_of(std::views::iota(0, 8), has_inside)) return false;
    for (int z = -1; z <= kBlockSide + 1; ++z) {
      for (int y = -1; y <= kBlockSide + 1; ++y) {
        const MeanBlock* const* holders = &near[13 + dot(blockOf({0, y, z}), Int3{1, 3, 9})];
        const int row = indexInBlock({0, y, z});
        int16_t* levels = &block.levels[SurfaceBlock::levelIndex({0, y, z})];
        levels[-1] = holders[-1]->levels[row + kBlockSide - 1];
        std::copy_n(&holders[0]->levels[row], kBlockSide, levels);
        std::copy_n(&holders[1]->levels[row], 2, levels + kBlockSide);
        if (std::min(y, z) < 0 || std::max(y, z) > kBlockSide) continue;
        Rgba* colors = &block.colors[SurfaceBlock::colorIndex({0, y, z})];
        std::copy_n(&holders[0]->colors[row], kBlockSide, colors);
        colors[kBlockSide] = holders[1]->colors[row];
      }
    }
    return true;
  }

 private:
  [[nodiscard]] const MeanBlock* find(BlockKey key) const {
    const auto found = std::lower_bound(keys_.begin(), keys_.end(), key);
    return found != keys_.end() && *found == key ? &blocks_[found - keys_.begin()] : &absent_;
  }

  std::vector<BlockKey> keys_;
  std::deque<MeanBlock> blocks_;
  /// This stands for each block that is not stored.
  MeanBlock absent_{};
};

void unmarkLips(SurfaceBlock& block, int z, const MeshRule& rule) {
  for (uint64_t left = block.crossed[z]; left != 0; left &= left - 1) {
    if (block.isLipAt(voxelInBlock(z * kSliceVoxels + lowestBit(left)), rule))
      block.crossed[z] ^= uint64_t{1} << lowestBit(left);
  }
}

/// A cell that has a vertex that is to be left out. Lists name it once for each such vertex.
struct VertexCell {
  BlockKey block;
  int index;
};

/// Returns the four cells around each vertex's edge, sorted.
std::vector<VertexCell> cellsAround(std::span<const Double3> vertices_m, double voxel_size_m) {
  // The mesher keeps its vertices farther than this from the ends of their edges.
  constexpr Double3 kHair{0.001, 0.001, 0.001};
  std::vector<VertexCell> cells;
  for (const Double3& vertex_m : vertices_m) {
    const Double3 at = vertex_m / voxel_size_m - Double3{0.5, 0.5, 0.5};
    const Double3 first = floorEach(at - kHair);
    const Int3 steps = (floorEach(at + kHair) - first).as<int32_t>();
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 step = cornerOfCell(corner);
      if (step.x > steps.x || step.y > steps.y || step.z > steps.z) continue;
      const Double3 cell = first + step.as<double>();
      const Double3 block = floorEach(cell / double{kBlockSide});
      cells.push_back(
          {block.as<int32_t>(), indexInBlock((cell - block * double{kBlockSide}).as<int32_t>())});
    }
  }
  std::ranges::sort(cells, [](const VertexCell& a, const VertexCell& b) {
    return a.block == b.block ? a.index < b.index : a.block < b.block;
  });
  return cells;
}

int countCrossedEdges(const SurfaceBlock& block, Int3 cell) {
  const auto is_inside = [&](int corner) {
    return block.levels[SurfaceBlock::levelIndex(cell + cornerOfCell(corner))] < 0;
  };
  int count = 0;
  for (int corner = 0; corner < 8; ++corner) {
    for (int along = 1; along < 8; along *= 2)
      count += is_inside(corner) != is_inside(corner | along) ? 1 : 0;
  }
  return count;
}

/// A cell that holds a part of another piece too stays, or that piece would get a hole.
void unmarkCells(BlockKey key, std::span<const VertexCell> cells, SurfaceBlock& block) {
  const auto own = std::ranges::equal_range(cells, key, std::less<>(), &VertexCell::block);
  for (auto first = own.begin(), end = first; first != own.end(); first = end) {
    end = std::ranges::upper_bound(first, own.end(), first->index, {}, &VertexCell::index);
    if (end - first == countCrossedEdges(block, voxelInBlock(first->index)))
      block.crossed[first->index / kSliceVoxels] &= ~(uint64_t{1} << first->index % kSliceVoxels);
  }
}

/// Marks the cells that the surface crosses.
void markCrossedCells(SurfaceBlock& block, const MeshRule& rule) {
  static constexpr int16_t kBits[kBlockSide] = {1, 2, 4, 8, 16, 32, 64, 128};
  for (int z = 0; z < kBlockSide; ++z) {
    block.crossed[z] = 0;
    for (int y = 0; y < kBlockSide; ++y) {
      int16_t bits = 0;
      for (int x = 0; x < kBlockSide; ++x)
        bits = static_cast<int16_t>(bits | (kBits[x] & -block.isCrossed({x, y, z})));
      block.crossed[z] |= static_cast<uint64_t>(bits) << kBlockSide * y;
    }
    if (rule.lip_step > 0) unmarkLips(block, z, rule);
  }
}

/// Puts the surface in those of the volume's blocks into the scene.
void addSurface(const MeanVolume& volume, std::span<const BlockKey> keys, const MeshRule& rule,
                std::span<const VertexCell> left_out, SceneEditor& editor) {
  constexpr size_t kRoundBlocks = 512;
  Array<SurfaceBlock> round(std::min(kRoundBlocks, keys.size()));
  std::array<bool, kRoundBlocks> crossed{};
  for (size_t first = 0; first < keys.size(); first += kRoundBlocks) {
    const size_t count = std::min(kRoundBlocks, keys.size() - first);
    parallelFor(count, 8, [&](size_t i) {
      crossed[i] = volume.gather(keys[first + i], round[i]);
      if (!crossed[i]) return;
      markCrossedCells(round[i], rule);
      unmarkCells(keys[first + i], left_out, round[i]);
      crossed[i] = std::ranges::any_of(round[i].crossed, [](uint64_t bits) { return bits != 0; });
    });
    for (size_t i = 0; i < count; ++i) {
      if (crossed[i]) editor.put(keys[first + i] - editor.scene().anchor, round[i]);
    }
  }
}

/// The number of an item that is no longer used, or else of a new one.
template <typename Items>
int32_t takeUnused(Items& items, std::vector<int32_t>& unused) {
  if (unused.empty()) {
    items.emplace_back();
    return static_cast<int32_t>(items.size() - 1);
  }
  const int32_t number = unused.back();
  unused.pop_back();
  return number;
}

}  // namespace

size_t raySceneBytes(size_t blocks) { return blocks * (sizeof(MeanBlock) + sizeof(SurfaceBlock)); }

RayScene makeRayScene(BlockStream& blocks, const MeshRule& rule,
                      std::span<const Double3> left_out_m) {
  const MeanVolume volume(blocks, rule);
  Bounds keys;
  for (const BlockKey key : volume.keys()) keys.take(key.as<double>());
  if (keys.empty()) return {rule.voxel_size_m, {}, {}, {}, {}};
  if ((maxMagnitude(keys.size()) + 1) * kBlockSide > kRayReach) {
    throw InputError(concat("the volume is more than ", kRayReach * rule.voxel_size_m,
                            " m across, which is too far for a ray. Render its parts alone."));
  }
  SceneEditor editor(rule.voxel_size_m, keys.min_m.as<int32_t>());
  // Pages that are reserved and never written cost nothing.
  editor.scene().blocks.reserve(volume.keys().size());
  addSurface(volume, volume.keys(), rule, cellsAround(left_out_m, rule.voxel_size_m), editor);
  return std::move(editor.scene());
}

void SceneEditor::add(std::span<const PackedKey> keys, BlockStream& blocks, const MeshRule& rule) {
  BlockKeys in_world;
  for (const PackedKey key : keys) in_world.push_back(scene_.anchor + unpackKey(key));
  addSurface(MeanVolume(blocks, rule), in_world, rule, {}, *this);
}

std::vector<RayGroup>::iterator SceneEditor::groupOf(BlockKey key) {
  return std::ranges::lower_bound(scene_.groups, blockOf(key), isBeforeInZOrder, &RayGroup::key);
}

void SceneEditor::put(BlockKey key, const SurfaceBlock& block) {
  auto group = groupOf(key);
  if (group == scene_.groups.end() || !(group->key == blockOf(key))) {
    group = scene_.groups.insert(group, {blockOf(key), takeUnused(scene_.tables, unused_tables_)});
    std::ranges::fill(scene_.tables[group->table].blocks, -1);
  }
  const int32_t number = takeUnused(scene_.blocks, unused_blocks_);
  scene_.blocks[number] = block;
  scene_.tables[group->table].blocks[indexInBlock(key)] = number;
  written_blocks_.insert(number);
  written_tables_.insert(group->table);
}

void SceneEditor::remove(BlockKey key) {
  const auto group = groupOf(key);
  if (group == scene_.groups.end() || !(group->key == blockOf(key))) return;
  GroupTable& table = scene_.tables[group->table];
  if (table.blocks[indexInBlock(key)] < 0) return;
  unused_blocks_.push_back(std::exchange(table.blocks[indexInBlock(key)], -1));
  written_tables_.insert(group->table);
  if (std::ranges::any_of(table.blocks, [](int32_t number) { return number >= 0; })) return;
  unused_tables_.push_back(group->table);
  scene_.groups.erase(group);
}

SceneEdits SceneEditor::takeEdits() {
  const auto take = [](std::set<int32_t>& written) {
    const std::set<int32_t> numbers = std::exchange(written, {});
    return std::vector(numbers.begin(), numbers.end());
  };
  return {take(written_tables_), take(written_blocks_)};
}

}  // namespace tsdf
