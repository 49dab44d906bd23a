#pragma once

// Where a pixel's ray first passes from free space into a surface. From behind, a surface is not
// seen, so a view from outside a room looks into it.
//
// Coordinates are in voxels, with their centres at whole numbers. Rays step from cell to cell
// (Amanatides and Woo 1987), and skip empty blocks, empty groups of 8x8x8 blocks, and the empty
// cubes of an octree above those. A skip ends in just the cell that single steps would reach, so a
// pixel depends only on what its ray meets.

#include "rules/shading.h"
#include "rules/surface_block.h"

namespace tsdf {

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
  bool gives_normals = false;
  /// Only the anchors, in even columns and rows, are sure to be traced. See blendsAnchors().
  bool is_adaptive = false;
};

/// Depth and colour are both 0 where the ray meets nothing.
struct RayPixel {
  float depth_m;
  Rgba color;
};

TSDF_HOST_DEVICE inline bool isAnchor(const RayCamera& camera, int column, int row) {
  return !camera.is_adaptive || (column | row) % 2 == 0;
}

/// Gives a pixel the mean of the anchors around it, if those look alike. Otherwise it returns
/// false, and the pixel needs a ray of its own.
TSDF_HOST_DEVICE inline bool blendsAnchors(const RayCamera& camera, int column, int row,
                                           RayPixel* pixels) {
  constexpr uint32_t kMostLevels = 20;
  if (column + column % 2 >= camera.width || row + row % 2 >= camera.height) return false;
  RayPixel* pixel = pixels + row * camera.width + column;
  const int across = column % 2;
  const int down = row % 2 * camera.width;
  const Rgba colors[] = {pixel[-down - across].color, pixel[across - down].color,
                         pixel[down - across].color, pixel[down + across].color};
  Rgba mean = 0;
  // Alpha tells a hit from a miss.
  for (int channel = 0; channel < 4; ++channel) {
    uint32_t least = 255;
    uint32_t most = 0;
    uint32_t sum = 2;
    for (const Rgba color : colors) {
      least = lesser(least, channelOf(color, channel));
      most = greater(most, channelOf(color, channel));
      sum += channelOf(color, channel);
    }
    if (most - least > kMostLevels) return false;
    mean |= sum / 4 << 8 * channel;
  }
  *pixel = {pixel[-down - across].depth_m, mean};
  return true;
}

/// The depths, in voxels, outside which a ray is known to meet no block.
struct RaySpan {
  float nearest = 0;
  float farthest = 1e30F;
};

/// A group that holds some surface, and the number of its table.
struct RayGroup {
  Int3 key;
  int32_t table;
};

/// The numbers of a group's blocks, or -1.
struct GroupTable {
  int32_t blocks[kBlockVoxels];
};

/// The bits in which two keys differ on any axis.
TSDF_HOST_DEVICE inline uint32_t differingBits(Int3 a, Int3 b) {
  return static_cast<uint32_t>((a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z));
}

/// The order of an octree's leaves, in which the keys of each aligned cube follow one another.
TSDF_HOST_DEVICE inline bool isBeforeInZOrder(Int3 a, Int3 b) {
  if (a == b) return false;
  const uint32_t top = 1U << highestBit(differingBits(a, b));
  if ((static_cast<uint32_t>(a.x ^ b.x) & top) != 0) return a.x < b.x;
  return (static_cast<uint32_t>(a.y ^ b.y) & top) != 0 ? a.y < b.y : a.z < b.z;
}

/// Traces rays through a scene whose arrays are in host memory or in the GPU's.
struct RayTracer {
  static constexpr int kGroupSide = kBlockSide * kBlockSide;

  const RayGroup* groups;  ///< In Z-order.
  int32_t group_count;
  const GroupTable* tables;
  const SurfaceBlock* blocks;
  VoxelBox cells;  ///< It holds all groups.

  /// With `gives_normals`, a hit also sets `normals[pixel]`, in world axes.
  [[nodiscard]] TSDF_HOST_DEVICE RayPixel trace(const RayCamera& camera, int pixel,
                                                Float3* normals = nullptr,
                                                RaySpan span = {}) const {
    const int row = pixel / camera.width;
    const Float3 direction = camera.ray + camera.ray_du * static_cast<float>(pixel % camera.width) +
                             camera.ray_dv * static_cast<float>(row);
    Walk walk{camera.cell, camera.in_cell,
              direction,   {inverseOf(direction.x), inverseOf(direction.y), inverseOf(direction.z)},
              camera.cell, 0};
    if (span.nearest > 0) walk.skipTo(span.nearest);
    Int3 group_key{kKeyReach * kGroupSide, 0, 0};
    const int32_t* group = nullptr;
    int empty_side = 0;
    float blind_until = 0;
    while (walk.along <= span.farthest && walk.mayReach(cells)) {
      const Int3 cell = walk.cell;
      if (!(blockOf(blockOf(cell)) == group_key)) {
        group_key = blockOf(blockOf(cell));
        group = findGroup(group_key, empty_side);
      }
      const int32_t number = group != nullptr ? group[indexInBlock(blockOf(cell))] : -1;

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
      if (camera.gives_normals) normals[pixel] = normalized(slopesAt(block, in_block, place));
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

    /// When the ray crosses the plane where the cells with that coordinate begin.
    [[nodiscard]] TSDF_HOST_DEVICE float crossing(int axis, int plane) const {
      return (static_cast<float>(plane - origin[axis]) - in_cell[axis]) * inverse[axis];
    }

    [[nodiscard]] TSDF_HOST_DEVICE bool mayReach(const VoxelBox& box) const {
      const auto on = [&](int axis) {
        return (cell[axis] >= box.first[axis] || inverse[axis] > 0) &&
               (cell[axis] <= box.last[axis] || inverse[axis] < 0);
      };
      return on(0) && on(1) && on(2);
    }

    /// When the ray leaves `side` cells from `low` on.
    [[nodiscard]] TSDF_HOST_DEVICE float exit(int axis, int low, int side) const {
      return inverse[axis] == 0 ? kNever : crossing(axis, inverse[axis] > 0 ? low + side : low);
    }

    /// The cell that single steps would have reached by `time`, between the present one and `last`.
    [[nodiscard]] TSDF_HOST_DEVICE int cellAt(int axis, float time, int last) const {
      const int step = inverse[axis] > 0 ? 1 : -1;
      const int guess = origin[axis] + floorToInt(in_cell[axis] + direction[axis] * time);
      int found = greater(lesser(cell[axis], last), lesser(guess, greater(cell[axis], last)));
      while (found != last && exit(axis, found, 1) <= time) found += step;
      while (found != cell[axis] && exit(axis, found - step, 1) > time) found -= step;
      return found;
    }

    TSDF_HOST_DEVICE void skipTo(float time) {
      const auto at = [&](int axis) {
        if (inverse[axis] == 0) return cell[axis];
        return cellAt(axis, time, cell[axis] + (inverse[axis] > 0 ? 1 << 29 : -(1 << 29)));
      };
      cell = {at(0), at(1), at(2)};
      along = time;
    }

    /// Steps out of the aligned cube of that side. Rounding never takes it back, so a walk ends.
    TSDF_HOST_DEVICE void leave(int side) {
      const Int3 low{cell.x & -side, cell.y & -side, cell.z & -side};
      const Float3 exits{exit(0, low.x, side), exit(1, low.y, side), exit(2, low.z, side)};
      const float first = lesser(exits.x, lesser(exits.y, exits.z));
      along = greater(along, first);
      const auto next = [&](int axis) {
        if (exits[axis] == first) return inverse[axis] > 0 ? low[axis] + side : low[axis] - 1;
        if (side == 1 || inverse[axis] == 0) return cell[axis];
        return cellAt(axis, first, inverse[axis] > 0 ? low[axis] + side - 1 : low[axis]);
      };
      cell = {next(0), next(1), next(2)};
    }
  };

  /// Returns the group's table, or null. `empty_side` becomes the cells to skip where it has no
  /// block.
  [[nodiscard]] TSDF_HOST_DEVICE const int32_t* findGroup(Int3 key, int& empty_side) const {
    int32_t low = 0;
    for (int32_t high = group_count; low < high;) {
      const int32_t middle = (low + high) / 2;
      if (isBeforeInZOrder(groups[middle].key, key)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    empty_side = kBlockSide;
    if (low < group_count && groups[low].key == key) return tables[groups[low].table].blocks;
    // An aligned cube around the key is empty if it holds neither of its neighbours in that order.
    int levels = 18;
    if (low > 0) levels = lesser(levels, highestBit(differingBits(groups[low - 1].key, key)));
    if (low < group_count) levels = lesser(levels, highestBit(differingBits(groups[low].key, key)));
    empty_side = kGroupSide << levels;
    return nullptr;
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

  TSDF_HOST_DEVICE static Float3 slopesAt(const SurfaceBlock& block, Int3 cell, Float3 place) {
    return {slopeAt(block, cell, place, 0), slopeAt(block, cell, place, 1),
            slopeAt(block, cell, place, 2)};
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
    const Float3 slope = slopesAt(block, cell, place);
    const Float3 levels =
        camera.shading == Shading::kShaded ? colorAt(block, cell, place) : Float3{};
    return shaded(camera.shading, levels, normalized(camera.camera_from_world * slope));
  }
};

}  // namespace tsdf
