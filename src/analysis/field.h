#pragma once

#include <functional>

#include "volume/blocks/dense_grid.h"
#include "volume/frames/ledger.h"

namespace tsdf {

/// Distances on a grid: a volume's, another tool's, or resampled ones.
struct Field {
  VolumeSettings settings;
  /// The offset of these voxels' centres from where a volume has them.
  Double3 shift_m{};
  /// True for a volume's own sums. Otherwise only the mean distances have a meaning.
  bool has_sums = true;
  BlockSource blocks;
  /// An upper bound on the number of blocks, or 0 if none is known.
  uint64_t most_blocks = 0;
  /// Null unless it comes from a volume.
  std::shared_ptr<const VolumeHeader> header{};
};

Field fieldOf(const VolumeHeader& header, BlockSource blocks, uint64_t block_count);

/// The same as for a volume's header. A field that has none counts in full observations.
uint32_t leastWeightFor(double observations, const Field& field);

/// The observed part of a field that is within `crop`. Throws InputError, starting with `where`, if
/// there is no such part or it has more than `most_voxels`.
DenseGrid denseGridOf(const Field& field, std::optional<Bounds> crop, double most_voxels,
                      const MemoryBudget& memory, const std::string& where);

/// Throws InputError, starting with `where`, if the grid lies too far out to number its voxels.
Field fieldOf(DenseGrid grid, const std::string& where);

/// Whether both fields have the same voxel size and voxel centres.
bool lineUp(const Field& a, const Field& b);

/// `source` at the voxels of `target`, which must not be much finer. It is interpolated
/// trilinearly, where all the voxels that count are observed, and is held in memory.
Field resampled(const Field& source, const Field& target);

/// A voxel that has this mean distance, more exactly than a float does.
Voxel voxelWithDistance(double distance_m, double truncation_m);

}  // namespace tsdf
