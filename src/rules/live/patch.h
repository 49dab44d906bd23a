#pragma once

#include "rules/marching_cubes.h"

namespace tsdf {

/// Marching cubes in one block alone. The patch has the whole mesh's triangles for the cubes that
/// start in that block, and its own copy of each vertex that they name.
///
/// `for_each(count, step)` must call `step(i)` for each i below `count`, and return when all are
/// done: in a loop on a CPU, and across a group of threads that share this object on a GPU.
class PatchMaker {
 public:
  /// `blocks` has voxelsOf(key) and colorsOf(key). `key` is from the anchor.
  template <typename Blocks, typename ForEach>
  TSDF_HOST_DEVICE void measure(const Blocks& blocks, PackedKey key, BlockKey anchor,
                                const MarchingCubes& rule, ForEach for_each) {
    for_each(27, [&](int i) {
      const Int3 near = unpackKey(key) + Int3{i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1};
      // The block itself comes first.
      const int place = (i + 14) % 27;
      views_[place] = {anchor + near, blocks.voxelsOf(packKey(near)),
                       blocks.colorsOf(packKey(near))};
      neighbors_.at[i] = views_[place].voxels != nullptr ? place : -1;
    });
    const MarchingCubes cubes = withBlocks(rule);
    for_each(kRows, [&](int row) { findSigns(cubes, row); });
    for_each(kRows, [&](int row) { findCubes(cubes, row); });
    for_each(kRows, [&](int row) { findEdges(row); });
    for_each(2, [&](int which) {
      which == 0 ? addUp(vertices_before_, 3 * kRows) : addUp(triangles_before_, kRows);
    });
  }

  [[nodiscard]] TSDF_HOST_DEVICE int vertexCount() const { return vertices_before_[3 * kRows]; }
  [[nodiscard]] TSDF_HOST_DEVICE int triangleCount() const { return triangles_before_[kRows]; }

  template <typename ForEach>
  TSDF_HOST_DEVICE void write(const MarchingCubes& rule, Vertex* vertices, PatchTriangle* triangles,
                              ForEach for_each) {
    const MarchingCubes cubes = withBlocks(rule);
    for_each(vertexCount(), [&](int number) {
      int list = 0;
      for (int step = 128; step > 0; step /= 2)
        list += list + step < 3 * kRows && vertices_before_[list + step] <= number ? step : 0;
      uint32_t left = edges_[list];
      for (int skipped = vertices_before_[list]; skipped < number; ++skipped) left &= left - 1;
      vertices[number] =
          cubes.vertexOn(0, {lowestBit(left), list / 3 % kSide, list / 3 / kSide}, list % 3);
    });
    for_each(kRows, [&](int row) {
      writeTriangles(*rule.cases, row, triangles + triangles_before_[row]);
    });
  }

 private:
  /// The cubes' corners make rows along x, each a mask of this many bits. Row y + 9z is at (y, z).
  static constexpr int kSide = kBlockSide + 1;
  static constexpr int kRows = kSide * kSide;

  TSDF_HOST_DEVICE MarchingCubes withBlocks(MarchingCubes rule) {
    rule.blocks = views_;
    rule.neighbors = &neighbors_;
    return rule;
  }

  TSDF_HOST_DEVICE static int rowOfCorner(int row, int corner) {
    return row + (corner >> 1 & 1) + (corner >> 2) * kSide;
  }

  /// Turns counts into the totals before each, and puts the sum after the last.
  TSDF_HOST_DEVICE static void addUp(uint16_t* counts, int size) {
    int total = 0;
    for (int i = 0; i < size; ++i) {
      const int count = counts[i];
      counts[i] = static_cast<uint16_t>(total);
      total += count;
    }
    counts[size] = static_cast<uint16_t>(total);
  }

  TSDF_HOST_DEVICE void findSigns(const MarchingCubes& cubes, int row) {
    uint32_t observed = 0;
    uint32_t inside = 0;
    for (int x = 0; x < kSide; ++x) {
      const Voxel voxel = cubes.voxelAt(0, {x, row % kSide, row / kSide});
      observed |= static_cast<uint32_t>(voxel != 0) << x;
      inside |= static_cast<uint32_t>(sumOf(voxel) < 0) << x;
    }
    observed_[row] = static_cast<uint16_t>(observed);
    inside_[row] = static_cast<uint16_t>(inside);
  }

  [[nodiscard]] TSDF_HOST_DEVICE int caseAt(int row, int x) const {
    int corners = 0;
    for (int corner = 0; corner < 8; corner += 2)
      corners |= (inside_[rowOfCorner(row, corner)] >> x & 3) << corner;
    return corners;
  }

  TSDF_HOST_DEVICE void findCubes(const MarchingCubes& cubes, int row) {
    cubes_[row] = triangles_before_[row] = 0;
    if (row % kSide == kBlockSide || row / kSide == kBlockSide) return;
    uint32_t observed = ~0U;
    uint32_t any_inside = 0;
    uint32_t all_inside = ~0U;
    for (int corner = 0; corner < 8; ++corner) {
      observed &= observed_[rowOfCorner(row, corner)] >> (corner & 1);
      any_inside |= inside_[rowOfCorner(row, corner)] >> (corner & 1);
      all_inside &= inside_[rowOfCorner(row, corner)] >> (corner & 1);
    }
    cubes_[row] = static_cast<uint16_t>(observed & any_inside & ~all_inside);
    for (uint32_t left = cubes_[row]; left != 0; left &= left - 1) {
      const int x = lowestBit(left);
      if (cubes.rule.lip_step > 0 && cubes.isLipAt(0, {x, row % kSide, row / kSide})) {
        cubes_[row] ^= 1U << x;
      } else {
        triangles_before_[row] += cubes.cases->of[caseAt(row, x)].triangles;
      }
    }
  }

  TSDF_HOST_DEVICE void findEdges(int row) {
    // A step back from y = 0 lands on the last row of the layer before, which has no cubes.
    const auto cubes_before = [&](int rows) {
      return row >= rows ? uint32_t{cubes_[row - rows]} : 0;
    };
    const auto cut_toward = [&](int rows) {
      return row + rows < kRows ? inside_[row] ^ inside_[row + rows] : 0;
    };
    const uint32_t around_y = cubes_before(0) | cubes_before(kSide);
    const uint32_t around_z = cubes_before(0) | cubes_before(1);
    const uint32_t cut[3] = {
        (inside_[row] ^ inside_[row] >> 1) & (around_y | around_z | cubes_before(kSide + 1)),
        cut_toward(1) & (around_y | around_y << 1), cut_toward(kSide) & (around_z | around_z << 1)};
    for (int axis = 0; axis < 3; ++axis) {
      edges_[3 * row + axis] = static_cast<uint16_t>(cut[axis]);
      vertices_before_[3 * row + axis] =
          static_cast<uint16_t>(cut[axis] != 0 ? countBits(cut[axis]) : 0);
    }
  }

  TSDF_HOST_DEVICE void writeTriangles(const CubeCases& cases, int row, PatchTriangle* out) const {
    for (uint32_t left = cubes_[row]; left != 0; left &= left - 1) {
      const int x = lowestBit(left);
      const CubeCase& cube = cases.of[caseAt(row, x)];
      for (int i = 0; i < 3 * cube.triangles; ++i) {
        const int corner = cube.edges[i] / 3;
        const int list = 3 * rowOfCorner(row, corner) + cube.edges[i] % 3;
        out[i / 3].vertices[i % 3] = static_cast<uint16_t>(
            vertices_before_[list] + countBits(edges_[list] & ((1U << (x + (corner & 1))) - 1)));
      }
      out += cube.triangles;
    }
  }

  BlockView views_[27];
  Neighbors neighbors_;
  uint16_t observed_[kRows];
  uint16_t inside_[kRows];
  uint16_t cubes_[kRows];
  /// Each row has a list of the cut edges along x, then y, then z.
  uint16_t edges_[3 * kRows];
  uint16_t vertices_before_[3 * kRows + 1];
  uint16_t triangles_before_[kRows + 1];
};

/// The part of MarchingCubes that a PatchMaker reads.
TSDF_HOST_DEVICE inline MarchingCubes patchRule(const CubeCases* cases, const MeshRule& rule) {
  MarchingCubes cubes{};
  cubes.cases = cases;
  cubes.rule = rule;
  return cubes;
}

}  // namespace tsdf
