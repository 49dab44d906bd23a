#include "volume/blocks/block_set.h"

#include <algorithm>
#include <utility>

namespace tsdf {

BlockSet BlockSet::of(std::span<const PackedKey> keys) {
  // A cube's blocks are first gathered in a small cache, which spares most searches of the index.
  constexpr PackedKey kInCube = (kCubeSide - 1) * (1 | 1 << 21 | PackedKey{1} << 42);
  struct Gathered {
    PackedKey last_of_cube = kNoKey;
    uint64_t blocks = 0;
  };
  std::vector<Gathered> cache(std::bit_ceil(std::clamp<size_t>(keys.size() / 8, 1, 2048)));
  BlockSet set;
  const auto flush = [&](const Gathered& cube) {
    set.add(cubeOf(unpackKey(cube.last_of_cube)), cube.blocks);
  };
  for (const PackedKey key : keys) {
    Gathered& cube = cache[hashOf(key | kInCube) >> 21 & (cache.size() - 1)];
    if (cube.last_of_cube != (key | kInCube)) flush(std::exchange(cube, {key | kInCube}));
    cube.blocks |= bitOf(unpackKey(key));
  }
  std::ranges::for_each(cache, flush);
  return set;
}

void BlockSet::erase(Int3 block) {
  if (!contains(block)) return;
  auto& word = wordAt(cubeOf(block));
  word &= ~bitOf(block);
  if (word != 0) return;
  // A set that slides along must not grow.
  if (2 * ++emptied_cubes_ > cubes_.size()) *this = sharedWith(*this);
}

void BlockSet::insert(const BlockSet& other) {
  for (const auto& [position, blocks] : other.cubes_) add(position, blocks);
}

BlockSet BlockSet::sharedWith(const BlockSet& other) const {
  BlockSet shared;
  for (const auto& [position, blocks] : cubes_)
    shared.add(position, blocks & other.blocksIn(position));
  return shared;
}

BlockSet BlockSet::without(const BlockSet& other) const {
  BlockSet rest;
  for (const auto& [position, blocks] : cubes_)
    rest.add(position, blocks & ~other.blocksIn(position));
  return rest;
}

BlockSet BlockSet::grown() const {
  constexpr uint64_t kFirstLayers[] = {0x1111111111111111, 0x000F000F000F000F, 0xFFFF};
  BlockSet before;
  for (int axis = 0; axis < 3; ++axis) {
    const int step = 1 << 2 * axis;
    const uint64_t first = kFirstLayers[axis];
    const uint64_t last = first << 3 * step;
    BlockSet after;
    for (const auto& [position, blocks] : axis == 0 ? cubes_ : before.cubes_) {
      after.add(position, blocks | (blocks & ~last) << step | (blocks & ~first) >> step);
      after.add(position + unitVector<int>(axis), (blocks & last) >> 3 * step);
      after.add(position - unitVector<int>(axis), (blocks & first) << 3 * step);
    }
    before = std::move(after);
  }
  return before;
}

std::vector<PackedKey> BlockSet::keys() const {
  std::vector<Cube> sorted = cubes_;
  std::ranges::sort(sorted, std::less(), &Cube::position);
  std::vector<PackedKey> keys;
  for (const Cube& cube : sorted)
    forEachBlock(cube, [&](Int3 block) { keys.push_back(packKey(block)); });
  return keys;
}

}  // namespace tsdf
