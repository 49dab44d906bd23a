#pragma once

#include <optional>

#include "base/array.h"
#include "base/memory_budget.h"
#include "volume/blocks/summary.h"

namespace tsdf {

/// A box of voxels, as other tools keep them. In both arrays x runs fastest, then y, then z.
struct DenseGrid {
  Int3 size{};
  Double3 origin_m{};  ///< The centre of voxel 0.
  double voxel_size_m = 0;
  double truncation_m = 0;
  Array<float> distances_m;  ///< NaN where unobserved.
  Array<float> weights;      ///< In full observations. Empty if they are not known.

  [[nodiscard]] size_t count() const { return size_t{1} * size.x * size.y * size.z; }
  [[nodiscard]] size_t indexOf(Int3 voxel) const {
    return (size_t{1} * voxel.z * size.y + voxel.y) * size.x + voxel.x;
  }
};

/// The box around the centres of the observed voxels, or of those whose centres are in `crop`.
Bounds observedCentres(BlockStream& blocks, double voxel_size_m, const std::optional<Bounds>& crop);

/// The voxels from one corner of `centres` to the other. Throws InputError, starting with `where`,
/// if they are more than `most_voxels`, and ResourceError if they would not fit in memory.
DenseGrid denseGridOf(BlockStream& blocks, const VolumeSettings& settings, const Bounds& centres,
                      double most_voxels, const MemoryBudget& memory, const std::string& where);

}  // namespace tsdf
