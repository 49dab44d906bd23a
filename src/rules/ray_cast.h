#pragma once

// Where a pixel's ray first passes from free space into a surface. From behind, a surface is not
// seen, so a view from outside a room looks into it.
//
// Coordinates are in voxels, with their centres at whole numbers. A cell is the cube between eight
// centres, and is named by the lowest. Rays skip whole groups of 8x8x8 blocks, then blocks, then
// cells (Amanatides and Woo 1987, on three levels).

#include "rules/block.h"
#include "rules/marching_cubes.h"
#include "rules/shading.h"

namespace tsdf {

/// A block that the surface passes through, with all that its cells need of its neighbours.
struct SurfaceBlock {
  /// Distances reach from voxel -1 to 9, for normals; colours from 0 to 8.
  static constexpr int kSide = kBlockSide + 3;
  static constexpr int kColorSide = kBlockSide + 1;
  static constexpr int kLevelsPerSample = 32;
  static constexpr int16_t kUnobserved = -32768;

  /// A bit for each cell whose corners are all observed, and not all on one side.
  uint64_t crossed[kBlockSide];
  int16_t levels[kSide * kSide * kSide];
  Rgba colors[kColorSide * kColorSide * kColorSide];

  TSDF_HOST_DEVICE static constexpr int levelIndex(Int3 voxel) {
    return voxel.x + 1 + (voxel.y + 1 + (voxel.z + 1) * kSide) * kSide;
  }
  TSDF_HOST_DEVICE static constexpr int colorIndex(Int3 voxel) {
    return voxel.x + (voxel.y + voxel.z * kColorSide) * kColorSide;
  }
};

TSDF_HOST_DEVICE constexpr Int3 cornerOfCell(int corner) {
  return {corner & 1, (corner >> 1) & 1, corner >> 2};
}

struct RayCamera {
  int32_t width;
  int32_t height;
  Shading shading;
  float voxel_size_m;
  /// The camera is `in_cell` on from the corner of `cell`, so floats stay small near it.
  Int3 cell;
  Float3 in_cell;
  /// Pixel (u, v) looks along ray + ray_du * u + ray_dv * v, whose length is 1 in depth.
  Float3 ray;
  Float3 ray_du;
  Float3 ray_dv;
  Mat3<float> camera_from_world;
  /// A ray that has come out of a surface's back meets nothing for this many voxels. A rough wall
  /// would otherwise leave specks before the room that it is cut away from.
  float cutaway = 0;
};

/// Depth and colour are both 0 where the ray meets nothing.
struct RayPixel {
  float depth_m;
  Rgba color;
};

/// Traces rays through a scene whose arrays are in host memory or in the GPU's.
struct RayTracer {
  static constexpr int kGroupSide = kBlockSide * kBlockSide;

  const Int3* group_keys;  ///< Sorted.
  int32_t group_count;
  const int32_t* group_blocks;  ///< For each group, the numbers of its 512 blocks, or -1.
  const SurfaceBlock* blocks;
  Int3 size;  ///< In cells, from cell 0.

  [[nodiscard]] TSDF_HOST_DEVICE RayPixel trace(const RayCamera& camera, int pixel) const {
    const int row = pixel / camera.width;
    const Float3 direction = camera.ray + camera.ray_du * static_cast<float>(pixel % camera.width) +
                             camera.ray_dv * static_cast<float>(row);
    Walk walk{camera.cell, camera.in_cell,
              direction,   {inverseOf(direction.x), inverseOf(direction.y), inverseOf(direction.z)},
              {},          0};
    if (!walk.enter(size)) return {};
    Int3 group_key{-1, -1, -1};
    const int32_t* group = nullptr;
    float blind_until = 0;
    while (greaterEach(Int3{}, lesserEach(walk.cell, size - Int3{1, 1, 1})) == walk.cell) {
      const Int3 cell = walk.cell;
      if (!(blockOf(blockOf(cell)) == group_key)) {
        group_key = blockOf(blockOf(cell));
        group = findGroup(group_key);
      }
      const int32_t number = group != nullptr ? group[indexInBlock(blockOf(cell))] : -1;
      const int empty_side = group != nullptr ? kBlockSide : kGroupSide;
      const float entry = walk.along;
      walk.leave(number < 0 ? empty_side : 1);
      if (number < 0) continue;
      const SurfaceBlock& block = blocks[number];
      if (((block.crossed[cell.z & 7] >> (indexInBlock(cell) & 63)) & 1) == 0) continue;

      const Int3 in_block{cell.x & 7, cell.y & 7, cell.z & 7};
      const Float3 start = walk.in_cell + (walk.origin - cell).as<float>() + direction * entry;
      const Float3 across = direction * (walk.along - entry);
      const float before = levelAt(block, in_block, start);
      const float after = levelAt(block, in_block, start + across);
      if (before < 0 && after > 0) blind_until = entry + camera.cutaway;
      if (!fallsThroughZero(before, after) || entry < blind_until) continue;
      const float share = zeroAlong(block, in_block, start, across, before, after);
      const Float3 place = greaterEach(Float3{}, lesserEach(start + across * share, {1, 1, 1}));
      return {(entry + (walk.along - entry) * share) * camera.voxel_size_m,
              shade(camera, block, in_block, place)};
    }
    return {};
  }

 private:
  static constexpr float kNever = 1e30F;

  /// Returns 1 / step, or 0 for an axis that the ray does not move along.
  TSDF_HOST_DEVICE static float inverseOf(float step) {
    return std::fabs(step) > 1e-12F ? 1 / step : 0;
  }

  struct Walk {
    Int3 origin;
    Float3 in_cell;
    Float3 direction;
    Float3 inverse;
    Int3 cell;
    float along;

    /// When the ray reaches the side of a box that it leaves by, or that it enters by.
    [[nodiscard]] TSDF_HOST_DEVICE float reach(int axis, int low, int high, bool leaving) const {
      if (inverse[axis] == 0) return leaving ? kNever : -kNever;
      const int side = (inverse[axis] > 0) == leaving ? high : low;
      return (static_cast<float>(side - origin[axis]) - in_cell[axis]) * inverse[axis];
    }

    TSDF_HOST_DEVICE bool enter(Int3 box) {
      float end = kNever;
      for (int axis = 0; axis < 3; ++axis) {
        if (inverse[axis] == 0 && (origin[axis] < 0 || origin[axis] >= box[axis])) return false;
        along = greater(along, reach(axis, 0, box[axis], false));
        end = lesser(end, reach(axis, 0, box[axis], true));
      }
      if (!(along < end) || end == kNever) return false;
      cell = origin + floorToInt(in_cell + direction * along);
      cell = greaterEach(Int3{}, lesserEach(cell, box - Int3{1, 1, 1}));
      return true;
    }

    /// Steps out of the aligned cube of that side. Rounding never takes it back, so a walk ends.
    TSDF_HOST_DEVICE void leave(int side) {
      const Int3 low{cell.x & -side, cell.y & -side, cell.z & -side};
      const Float3 exits{reach(0, low.x, low.x + side, true), reach(1, low.y, low.y + side, true),
                         reach(2, low.z, low.z + side, true)};
      const float first = lesser(exits.x, lesser(exits.y, exits.z));
      along = greater(along, first);
      const auto next = [&](int axis) {
        if (exits[axis] == first) return inverse[axis] > 0 ? low[axis] + side : low[axis] - 1;
        if (side == 1) return cell[axis];
        const int found = origin[axis] + floorToInt(in_cell[axis] + direction[axis] * along);
        return inverse[axis] > 0 ? greater(cell[axis], lesser(found, low[axis] + side - 1))
                                 : lesser(cell[axis], greater(found, low[axis]));
      };
      cell = {next(0), next(1), next(2)};
    }
  };

  [[nodiscard]] TSDF_HOST_DEVICE const int32_t* findGroup(Int3 key) const {
    int32_t low = 0;
    for (int32_t high = group_count; low < high;) {
      const int32_t middle = (low + high) / 2;
      if (group_keys[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low == group_count || !(group_keys[low] == key)) return nullptr;
    return group_blocks + int64_t{low} * kBlockVoxels;
  }

  TSDF_HOST_DEVICE static float cornerShare(int corner, Float3 place) {
    return ((corner & 1) != 0 ? place.x : 1 - place.x) *
           ((corner & 2) != 0 ? place.y : 1 - place.y) *
           ((corner & 4) != 0 ? place.z : 1 - place.z);
  }

  /// Interpolates the level within a cell. Returns kNever if a corner is unobserved.
  TSDF_HOST_DEVICE static float levelAt(const SurfaceBlock& block, Int3 cell, Float3 place) {
    float sum = 0;
    bool observed = true;
    for (int corner = 0; corner < 8; ++corner) {
      const int16_t level = block.levels[SurfaceBlock::levelIndex(cell + cornerOfCell(corner))];
      observed = observed && level != SurfaceBlock::kUnobserved;
      sum += cornerShare(corner, place) * static_cast<float>(level);
    }
    return observed ? sum : kNever;
  }

  TSDF_HOST_DEVICE static bool fallsThroughZero(float before, float after) {
    // Two cells may round their common face differently, and no ray must slip between them.
    constexpr float kSlack = 2 * SurfaceBlock::kLevelsPerSample;
    return before >= -kSlack && after <= 0 && after < before;
  }

  /// How far along `across` the level is zero, from 0 to 1, by two steps of false position.
  TSDF_HOST_DEVICE static float zeroAlong(const SurfaceBlock& block, Int3 cell, Float3 start,
                                          Float3 across, float before, float after) {
    if (before <= 0) return 0;
    const float guess = before / (before - after);
    const float there = levelAt(block, cell, start + across * guess);
    return there > 0 ? guess + (1 - guess) * (there / (there - after))
                     : guess * (before / (before - there));
  }

  /// The slope is taken over two voxels, or over the cell alone if a neighbour is not observed.
  TSDF_HOST_DEVICE static float slopeAt(const SurfaceBlock& block, Int3 cell, Float3 place,
                                        int axis) {
    const float ahead = levelAt(block, cell + unitVector<int32_t>(axis), place);
    const float behind = levelAt(block, cell - unitVector<int32_t>(axis), place);
    if (ahead != kNever && behind != kNever) return (ahead - behind) / 2;
    const Float3 step = unitVector<float>(axis);
    const Float3 on_face = place - step * place[axis];
    return levelAt(block, cell, on_face + step) - levelAt(block, cell, on_face);
  }

  TSDF_HOST_DEVICE static Float3 colorAt(const SurfaceBlock& block, Int3 cell, Float3 place) {
    Float3 sum{};
    float total = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const Rgba color = block.colors[SurfaceBlock::colorIndex(cell + cornerOfCell(corner))];
      const float share = isColor(color) ? cornerShare(corner, place) : 0;
      sum = sum + levelsOf(color) * share;
      total += share;
    }
    return total > 0 ? sum / total : levelsOf(kUncoloredSurface);
  }

  TSDF_HOST_DEVICE static Rgba shade(const RayCamera& camera, const SurfaceBlock& block, Int3 cell,
                                     Float3 place) {
    if (camera.shading == Shading::kColor) return colorOf(colorAt(block, cell, place));
    const Float3 slope{slopeAt(block, cell, place, 0), slopeAt(block, cell, place, 1),
                       slopeAt(block, cell, place, 2)};
    const Float3 levels =
        camera.shading == Shading::kShaded ? colorAt(block, cell, place) : Float3{};
    return shaded(camera.shading, levels, normalized(camera.camera_from_world * slope));
  }
};

}  // namespace tsdf
