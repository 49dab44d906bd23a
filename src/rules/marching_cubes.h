#pragma once

// Marching cubes over sorted blocks, in steps: neighbours, signs, cubes less their lips, edges, and
// then vertices and triangles. A back end runs each step over all blocks, in any order, before it
// starts the next.
//
// A slice is a 64-bit mask with bit x + 8y for each voxel. The cube and the three edges that start
// at a voxel belong to it. Vertices and triangles are numbered by block, slice, axis and bit, so
// the mesh has the same bytes however it is computed.

#include "rules/block.h"
#include "rules/cube_cases.h"

namespace tsdf {

struct Vertex {
  Double3 position_m;
  Float3 normal;  ///< Of unit length, toward free space.
  Rgba color;
};
static_assert(sizeof(Vertex) == 40);

/// The lowest bit of a vertex's alpha is clear while it is marked as having little weight.
constexpr Rgba kFirmBit = 1U << 24;

constexpr bool isFirm(const Vertex& vertex) { return (vertex.color & kFirmBit) != 0; }

/// Anticlockwise, seen from free space.
struct Triangle {
  uint32_t vertices[3];
};

/// The same within one block's patch.
struct PatchTriangle {
  uint16_t vertices[3];
};

constexpr Rgba kUncoloredSurface = makeRgba(160, 160, 160);

/// Indices of the 3x3x3 blocks around a block, or -1.
struct Neighbors {
  /// The three blocks of a row along z follow one another in key order.
  static constexpr int kRows = 9;

  int32_t at[27];
};

struct SliceSigns {
  uint64_t observed;
  uint64_t inside;
};

struct SliceCounts {
  uint32_t vertices;
  uint32_t triangles;
};

struct SliceEdges {
  uint64_t along[3];
};

/// Which surface to find.
struct MeshRule {
  double voxel_size_m = 0.0;
  /// Lighter voxels count as unobserved. At least 1.
  uint32_t min_weight = 1;
  /// A cube is left out if the mean sample jumps by more than this across the surface, along one of
  /// its edges. Such a lip lies between what is behind an outline and what was seen past it. With
  /// 0, none is.
  float lip_step = 0;
  /// A vertex beside a lighter voxel loses its kFirmBit, for the CrumbFilter to see.
  uint32_t firm_weight = 0;

  friend bool operator==(const MeshRule&, const MeshRule&) = default;
};

/// `levels` are the means at a cube's corners.
template <typename Level>
TSDF_HOST_DEVICE bool isLip(const Level* levels, Level step) {
  bool is_lip = false;
  for (int corner = 0; corner < 8; ++corner) {
    for (int along = 1; along < 8; along *= 2) {
      if ((corner & along) != 0) continue;
      const Level low = lesser(levels[corner], levels[corner | along]);
      const Level high = greater(levels[corner], levels[corner | along]);
      is_lip |= (low < 0) & (high >= 0) & (high - low > step);
    }
  }
  return is_lip;
}

class MarchingCubes {
 public:
  // The input.
  const CubeCases* cases;
  const BlockView* blocks;
  int32_t block_count;
  MeshRule rule;

  // The steps' working memory: `neighbors` has one entry per block, and the rest one per slice.
  Neighbors* neighbors;
  SliceSigns* signs;
  uint64_t* cubes;  ///< The fully observed cubes that the surface passes through.
  SliceEdges* edges;
  SliceCounts* counts;  ///< The back end turns these into running totals before the last step.

  TSDF_HOST_DEVICE void findNeighbors(int block) const {
    for (int row = 0; row < Neighbors::kRows; ++row) findNeighbors(block, row);
  }

  TSDF_HOST_DEVICE void findNeighbors(int block, int row) const {
    BlockKey wanted = blocks[block].key + Int3{row / 3 - 1, row % 3 - 1, -1};
    int found = firstNotBefore(wanted);
    for (int z = 0; z < 3; ++z, ++wanted.z) {
      const bool present = found < block_count && blocks[found].key == wanted;
      neighbors[block].at[3 * row + z] = present ? found++ : -1;
    }
  }

  TSDF_HOST_DEVICE void findSigns(int slice) const {
    const Voxel* voxels = blocks[slice / kBlockSide].voxels + slice % kBlockSide * kSliceVoxels;
    SliceSigns found{};
    for (int bit = 0; bit < kSliceVoxels; ++bit) {
      found.observed |= static_cast<uint64_t>(weightOf(voxels[bit]) >= rule.min_weight) << bit;
      found.inside |= static_cast<uint64_t>(sumOf(voxels[bit]) < 0) << bit;
    }
    signs[slice] = found;
  }

  /// The slice's cubes, with any lips.
  [[nodiscard]] TSDF_HOST_DEVICE uint64_t crossedCubes(int slice) const {
    uint64_t usable = signs[slice].observed;
    uint64_t any_inside = 0;
    uint64_t all_inside = ~uint64_t{0};
    for (int corner = 0; corner < 8 && usable != 0; ++corner) {
      usable &= shifted(slice, cornerOfCell(corner), [this](int s) { return signs[s].observed; });
      const uint64_t inside = insideAtCorner(slice, corner);
      any_inside |= inside;
      all_inside &= inside;
    }
    return usable & any_inside & ~all_inside;
  }

  /// All corners of the cube must be observed.
  [[nodiscard]] TSDF_HOST_DEVICE bool isLipAt(int block, Int3 voxel) const {
    const bool is_within = greater(voxel.x, greater(voxel.y, voxel.z)) < kBlockSide - 1;
    float means[8];
    for (int corner = 0; corner < 8; ++corner) {
      const Int3 at = voxel + cornerOfCell(corner);
      means[corner] =
          meanSampleOf(blocks[is_within ? block : holderOf(block, at)].voxels[indexInBlock(at)]);
    }
    return isLip(means, rule.lip_step);
  }

  TSDF_HOST_DEVICE void findEdges(int slice) const {
    SliceCounts count{};
    for (int axis = 0; axis < 3; ++axis) {
      const uint64_t cut =
          signs[slice].observed & (signs[slice].inside ^ insideAt(slice, unitVector<int>(axis)));
      uint64_t in_a_cube = 0;
      for (int corner = 0; corner < 8 && (cut & ~in_a_cube) != 0; ++corner) {
        if ((corner >> axis & 1) != 0) continue;
        in_a_cube |= shifted(slice, -cornerOfCell(corner), [this](int s) { return cubes[s]; });
      }
      edges[slice].along[axis] = cut & in_a_cube;
      count.vertices += countBits(cut & in_a_cube);
    }
    forEachCube(slice, [&](Int3, const CubeCase& cube) { count.triangles += cube.triangles; });
    counts[slice] = count;
  }

  /// `out` is where the cube's first triangle goes.
  TSDF_HOST_DEVICE void writeCube(int block, Int3 voxel, const CubeCase& cube,
                                  Triangle* out) const {
    for (int i = 0; i < 3 * cube.triangles; ++i) {
      const Int3 start = voxel + cornerOfCell(cube.edges[i] / 3);
      out[i / 3].vertices[i % 3] = vertexNumber(block, start, cube.edges[i] % 3);
    }
  }

  /// The slice's cubes that have that corner inside.
  [[nodiscard]] TSDF_HOST_DEVICE uint64_t insideAtCorner(int slice, int corner) const {
    return insideAt(slice, cornerOfCell(corner));
  }

  /// `inside` has insideAtCorner() for all corners.
  [[nodiscard]] TSDF_HOST_DEVICE const CubeCase& caseOf(const uint64_t* inside, int bit) const {
    uint64_t corners = 0;
    for (int corner = 0; corner < 8; ++corner) corners |= (inside[corner] >> bit & 1) << corner;
    return cases->of[corners];
  }

  /// Returns 0 for a voxel that is not observed.
  [[nodiscard]] TSDF_HOST_DEVICE Voxel voxelAt(int block, Int3 voxel) const {
    const int holder = holderOf(block, voxel);
    const Voxel found = holder < 0 ? 0 : blocks[holder].voxels[indexInBlock(voxel)];
    return weightOf(found) >= rule.min_weight ? found : 0;
  }

  /// The vertex on the edge from `start`, which may be the first voxel of the next block.
  [[nodiscard]] TSDF_HOST_DEVICE Vertex vertexOn(int block, Int3 start, int axis) const {
    const Int3 end = start + unitVector<int>(axis);
    const Voxel first = voxelAt(block, start);
    const Voxel second = voxelAt(block, end);
    const float at_start = meanSampleOf(first);
    const float at_end = meanSampleOf(second);
    const Rgba mark = lesser(weightOf(first), weightOf(second)) < rule.firm_weight ? kFirmBit : 0;
    const float along = crossingOf(at_start, at_end);
    const auto slope = [&](int across) {
      if (across == axis) return at_end - at_start;
      return (1.0F - along) * slopeAt(block, start, at_start, across) +
             along * slopeAt(block, end, at_end, across);
    };
    const Double3 position =
        voxelCentre(blocks[block].key, start) + unitVector<double>(axis) * double{along};
    return {position * rule.voxel_size_m, normalized(Float3{slope(0), slope(1), slope(2)}),
            blend(colorAt(block, start), colorAt(block, end), along) & ~mark};
  }

  /// How far along an edge the surface crosses it, from 0 to 1.
  TSDF_HOST_DEVICE static float crossingOf(float at_start, float at_end) {
    // This keeps vertices off the corners, where several would coincide and give triangles no area.
    constexpr float kCornerGap = 1.0F / 256;
    return lesser(greater(at_start / (at_start - at_end), kCornerGap), 1.0F - kCornerGap);
  }

  TSDF_HOST_DEVICE static Rgba blend(const ColorVoxel& a, const ColorVoxel& b, float toward_b) {
    if (a.weight == 0 && b.weight == 0) return kUncoloredSurface;
    if (a.weight == 0 || b.weight == 0) return meanColorOf(a + b);
    const float share_a = (1.0F - toward_b) / static_cast<float>(a.weight);
    const float share_b = toward_b / static_cast<float>(b.weight);
    const auto mix = [&](uint32_t sum_a, uint32_t sum_b) {
      return static_cast<uint32_t>(
          roundToInt(static_cast<float>(sum_a) * share_a + static_cast<float>(sum_b) * share_b));
    };
    return makeRgba(mix(a.red, b.red), mix(a.green, b.green), mix(a.blue, b.blue));
  }

  /// Calls `visit(voxel, cube_case)` for the slice's cubes, in their order.
  template <typename Visit>
  TSDF_HOST_DEVICE void forEachCube(int slice, Visit visit) const {
    if (cubes[slice] == 0) return;
    uint64_t inside[8];
    for (int corner = 0; corner < 8; ++corner) inside[corner] = insideAtCorner(slice, corner);
    for (uint64_t left = cubes[slice]; left != 0; left &= left - 1) {
      const int bit = lowestBit(left);
      visit(voxelInBlock(slice % kBlockSide * kSliceVoxels + bit), caseOf(inside, bit));
    }
  }

 private:
  [[nodiscard]] TSDF_HOST_DEVICE int firstNotBefore(BlockKey key) const {
    int low = 0;
    int high = block_count;
    while (low < high) {
      const int middle = low + (high - low) / 2;
      if (blocks[middle].key < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// The block that holds a voxel up to 8 away from `block`, or -1.
  [[nodiscard]] TSDF_HOST_DEVICE int holderOf(int block, Int3 voxel) const {
    const Int3 step = blockOf(voxel);
    return neighbors[block].at[9 * step.x + 3 * step.y + step.z + 13];
  }

  /// The mask whose bit for voxel v is `mask_of`'s bit for v + offset. Offsets are -1, 0 or 1.
  template <typename MaskOf>
  [[nodiscard]] TSDF_HOST_DEVICE uint64_t shifted(int slice, Int3 offset, MaskOf mask_of) const {
    constexpr uint64_t kFirstColumn = 0x0101010101010101;
    constexpr uint64_t kLastColumn = kFirstColumn << 7;
    const int z = slice % kBlockSide + offset.z;
    const auto mask = [&](int block_x, int block_y) {
      const int holder = holderOf(slice / kBlockSide, {8 * block_x, 8 * block_y, z});
      return holder < 0 ? uint64_t{0} : mask_of(holder * kBlockSide + (z & 7));
    };
    const auto row = [&](int block_y) {
      const uint64_t own = mask(0, block_y);
      if (offset.x > 0) return (own >> 1 & ~kLastColumn) | (mask(1, block_y) << 7 & kLastColumn);
      if (offset.x < 0) return (own << 1 & ~kFirstColumn) | (mask(-1, block_y) >> 7 & kFirstColumn);
      return own;
    };
    if (offset.y > 0) return row(0) >> 8 | row(1) << 56;
    if (offset.y < 0) return row(0) << 8 | row(-1) >> 56;
    return row(0);
  }

  [[nodiscard]] TSDF_HOST_DEVICE uint64_t insideAt(int slice, Int3 offset) const {
    return shifted(slice, offset, [this](int s) { return signs[s].inside; });
  }

  [[nodiscard]] TSDF_HOST_DEVICE uint32_t vertexNumber(int block, Int3 start, int axis) const {
    const int slice = holderOf(block, start) * kBlockSide + (start.z & 7);
    const uint64_t earlier = (uint64_t{1} << (indexInBlock(start) % kSliceVoxels)) - 1;
    uint32_t number = counts[slice].vertices + countBits(edges[slice].along[axis] & earlier);
    for (int before = 0; before < axis; ++before) number += countBits(edges[slice].along[before]);
    return number;
  }

  /// The change in the mean sample per voxel, from the neighbours that are observed.
  [[nodiscard]] TSDF_HOST_DEVICE float slopeAt(int block, Int3 voxel, float here, int axis) const {
    const Voxel before = voxelAt(block, voxel - unitVector<int>(axis));
    const Voxel after = voxelAt(block, voxel + unitVector<int>(axis));
    const float rise =
        (after != 0 ? meanSampleOf(after) : here) - (before != 0 ? meanSampleOf(before) : here);
    return before != 0 && after != 0 ? 0.5F * rise : rise;
  }

  [[nodiscard]] TSDF_HOST_DEVICE ColorVoxel colorAt(int block, Int3 voxel) const {
    const ColorVoxel* colors = blocks[holderOf(block, voxel)].colors;
    return colors != nullptr ? colors[indexInBlock(voxel)] : ColorVoxel{};
  }
};

}  // namespace tsdf
