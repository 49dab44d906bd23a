#pragma once

// Blocks in a fifth of their bytes, at nearly the speed of copying them. A .tsdf file's codec and
// general ones make them smaller, but are too slow to stand between fusing and the disk.
//
// A layer is one or two planes of 512 words that each hold two sums. A plane has a bit for each
// word that differs from the one before, and then those words, in as few bytes as all of them fit
// in.

#include "rules/block.h"

namespace tsdf {

/// The most bytes that a block's distances and colours take together, once packed.
constexpr size_t kMaxPackedBlockBytes = 3 * (80 + kBlockVoxels * sizeof(uint64_t));

struct PackedLayer {
  uint16_t bytes = 0;
  /// No voxel's weight is above this bound, which is under twice the greatest weight.
  uint64_t weight_bound = 0;
};

PackedLayer packLayer(const Voxel* voxels, uint8_t* out);
PackedLayer packLayer(const ColorVoxel* colors, uint8_t* out);

/// These trust their input.
void unpackLayer(const uint8_t* packed, Voxel* voxels);
void unpackLayer(const uint8_t* packed, ColorVoxel* colors);

}  // namespace tsdf
