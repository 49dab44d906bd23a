#pragma once

// The signed distance at a point, from the pages' squared distances and the voxels around it.

#include "rules/live/distance_transform.h"
#include "rules/sampling.h"
#include "tsdf/live.h"

namespace tsdf {

/// All that sampling needs besides the blocks. Its arrays are in the back end's memory.
struct ClearanceField {
  /// A cell's corners lie up to this many voxels farther from a site than a point in it is from the
  /// surface.
  static constexpr int kReachMargin = 3;

  SampleGrid grid;
  FieldRule rule;
  float voxel_size_m;
  float max_distance_m;
  /// Whether the zero crossing places the surface within a voxel.
  bool refines;
  /// The cells whose pages are up to date.
  VoxelBox cells;
  /// Sorted. A page that is not listed has no site within reach.
  const PageSlot* index;
  size_t page_count;
  const uint16_t* pool;

  [[nodiscard]] TSDF_HOST_DEVICE const uint16_t* findPage(PackedKey page) const {
    size_t low = 0;
    for (size_t high = page_count; low < high;) {
      const size_t middle = (low + high) / 2;
      if (index[middle].page < page) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < page_count && index[low].page == page ? pool + index[low].slot * kPageVoxels
                                                       : nullptr;
  }
};

/// Points and the array for their answers, both in host memory or both in the GPU's.
struct ClearanceBatch : PointBatch {
  Clearance* answers;
};

TSDF_HOST_DEVICE inline Clearance noClearance() {
  return {kUnknownDistance, {0, 0, 0}, Occupancy::kUnknown};
}

/// What the field and the volume hold at the corners of a cell.
struct ClearanceCell {
  int squares[8];
  Voxel voxels[8];  ///< 0 where unknown. One that is held has a negative sum.
  bool has_held = false;

  template <typename Blocks>
  TSDF_HOST_DEVICE ClearanceCell(const ClearanceField& field, const Blocks& blocks, Int3 cell) {
    PackedKey block_key = kNoKey;
    PackedKey page_key = kNoKey;
    const Voxel* block = nullptr;
    const uint16_t* page = nullptr;
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 at = cell + cornerOfCell(corner);
      if (packKey(blockOf(at)) != block_key)
        block = blocks.voxelsOf(block_key = packKey(blockOf(at)));
      if (packKey(pageOf(at)) != page_key) page = field.findPage(page_key = packKey(pageOf(at)));
      const Voxel voxel = block != nullptr ? block[indexInBlock(at)] : 0;
      voxels[corner] = weightOf(voxel) >= field.rule.voxels.min_weight ? voxel : 0;
      const Int3 in_page = at - pageOf(at) * kPageSide;
      squares[corner] = page != nullptr
                            ? page[in_page.x + (in_page.y + in_page.z * kPageSide) * kPageSide]
                            : field.rule.reach * field.rule.reach;
      if (squares[corner] == 0 && voxels[corner] != 0 && sumOf(voxel) >= 0) {
        voxels[corner] = makeVoxel(-1, 1);
        has_held = true;
      }
    }
  }

  /// The distance in voxels to a surface that lies half a voxel in front of the sites. `own` is the
  /// corner whose voxel holds the point.
  [[nodiscard]] TSDF_HOST_DEVICE CellValue toSites(Float3 place, int own,
                                                   bool unknown_is_obstacle) const {
    float levels[8];
    for (int corner = 0; corner < 8; ++corner) {
      // Far from any site, a change of sides is only the end of what was observed behind a surface.
      const Voxel side = voxels[squares[corner] > 3 ? own : corner];
      const float distance = std::sqrt(static_cast<float>(squares[corner]));
      levels[corner] =
          ((side == 0 ? unknown_is_obstacle : sumOf(side) < 0) ? -distance : distance) - 0.5F;
    }
    return interpolateCell(levels, place);
  }

  /// The volume's own field. Returns false unless all corners are known, and none is held.
  TSDF_HOST_DEVICE bool fused(Float3 place, CellValue& value) const {
    float levels[8];
    for (int corner = 0; corner < 8; ++corner) {
      if (voxels[corner] == 0 || has_held) return false;
      levels[corner] = meanSampleOf(voxels[corner]);
    }
    value = interpolateCell(levels, place);
    return true;
  }
};

/// Within a voxel or so of the surface, blends in the distance to the fused field's zero crossing.
/// Dividing by the slope undoes the slant at which the surface was seen.
TSDF_HOST_DEVICE inline CellValue refined(const CellValue& coarse, const CellValue& fused) {
  const float share = lesser(1.5F - std::fabs(coarse.level), 1.0F);
  const float slope = length(fused.gradient);
  if (share <= 0 || !(slope > 0) || std::fabs(fused.level / slope - coarse.level) > 1)
    return coarse;
  return {between(coarse.level, fused.level / slope, share),
          coarse.gradient * (1 - share) + fused.gradient * (share / slope)};
}

template <typename Blocks>
TSDF_HOST_DEVICE Clearance sampleClearance(const ClearanceField& field, const Blocks& blocks,
                                           Double3 point_m) {
  const float most_m = field.max_distance_m;
  Int3 first{};
  Float3 place{};
  if (!placeInGrid(field.grid, point_m, first, place)) {
    if (!(sumOfMagnitudes(point_m) < 1e300)) return noClearance();
    return {field.rule.unknown_is_obstacle ? -most_m : most_m, {0, 0, 0}, Occupancy::kUnknown};
  }
  if (!field.cells.holds(first)) return noClearance();

  const ClearanceCell cell(field, blocks, first);
  const int own = (place.x >= 0.5F ? 1 : 0) | (place.y >= 0.5F ? 2 : 0) | (place.z >= 0.5F ? 4 : 0);
  CellValue value = cell.toSites(place, own, field.rule.unknown_is_obstacle);
  bool is_inside = sumOf(cell.voxels[own]) < 0;
  if (CellValue fused{}; cell.fused(place, fused)) {
    is_inside = fused.level < 0;
    if (field.refines) value = refined(value, fused);
  }
  const Occupancy known = is_inside ? Occupancy::kOccupied : Occupancy::kFree;
  const float distance_m = value.level * field.voxel_size_m;
  const Float3 gradient = std::fabs(distance_m) < most_m ? value.gradient : Float3{};
  return {greater(lesser(distance_m, most_m), -most_m),
          {gradient.x, gradient.y, gradient.z},
          cell.voxels[own] == 0 ? Occupancy::kUnknown : known};
}

}  // namespace tsdf
