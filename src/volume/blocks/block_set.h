#pragma once

#include <span>
#include <vector>

#include "volume/blocks/key_index.h"

namespace tsdf {

/// A set of blocks, as offsets from an anchor. One word holds a cube of 4x4x4 of them, so that
/// whole sets are quick to grow, join and search.
class BlockSet {
 public:
  static constexpr int kCubeSide = 4;

  struct Cube {
    Int3 position;    ///< Counted in cubes.
    uint64_t blocks;  ///< Bit x + 4y + 16z.
  };

  static BlockSet of(std::span<const PackedKey> keys);

  void insert(Int3 block) { wordAt(cubeOf(block)) |= bitOf(block); }
  void erase(Int3 block);
  [[nodiscard]] bool contains(Int3 block) const {
    return (blocksIn(cubeOf(block)) & bitOf(block)) != 0;
  }

  void insert(const BlockSet& other);
  [[nodiscard]] BlockSet sharedWith(const BlockSet& other) const;
  [[nodiscard]] BlockSet without(const BlockSet& other) const;
  /// The set with the 26 neighbours of each block.
  [[nodiscard]] BlockSet grown() const;

  /// They come in no order, and up to half of them are empty.
  [[nodiscard]] std::span<const Cube> cubes() const { return cubes_; }
  [[nodiscard]] uint64_t blocksIn(Int3 cube) const {
    const uint32_t number = index_.find(packKey(cube));
    return number != KeyIndex::kAbsent ? cubes_[number].blocks : 0;
  }
  /// The blocks in an order that depends on nothing but the set.
  [[nodiscard]] std::vector<PackedKey> keys() const;

  template <typename Visit>
  static void forEachBlock(const Cube& cube, const Visit& visit) {
    for (uint64_t left = cube.blocks; left != 0; left &= left - 1) {
      const int bit = lowestBit(left);
      visit(cube.position * kCubeSide + Int3{bit & 3, bit >> 2 & 3, bit >> 4});
    }
  }

 private:
  static Int3 cubeOf(Int3 block) { return {block.x >> 2, block.y >> 2, block.z >> 2}; }
  static uint64_t bitOf(Int3 block) {
    return uint64_t{1} << ((block.x & 3) | (block.y & 3) << 2 | (block.z & 3) << 4);
  }

  uint64_t& wordAt(Int3 cube) {
    const uint32_t number = index_.insert(packKey(cube));
    if (number == cubes_.size()) cubes_.push_back({cube, 0});
    return cubes_[number].blocks;
  }

  void add(Int3 cube, uint64_t blocks) {
    if (blocks != 0) wordAt(cube) |= blocks;
  }

  KeyIndex index_;
  std::vector<Cube> cubes_;
  size_t emptied_cubes_ = 0;
};

}  // namespace tsdf
