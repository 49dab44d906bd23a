#include "volume/mesh/block_mesher.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "base/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "volume/mesh/block_mesher.cpp"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tsdf::HWY_NAMESPACE {

// A place numbers a voxel of a block or its surroundings, from -1 to 9 on each axis. A step to a
// neighbour is then one addition, and a table tells which block holds it.
constexpr int kPlaceSide = kBlockSide + 3;
constexpr std::array kPlaceSteps{1, kPlaceSide, kPlaceSide * kPlaceSide};

constexpr int stepTo(Int3 offset) {
  return offset.x * kPlaceSteps[0] + offset.y * kPlaceSteps[1] + offset.z * kPlaceSteps[2];
}
constexpr int stepToCorner(int corner) { return stepTo(cornerOfCell(corner)); }
constexpr int placeOf(int index_in_block) {
  return stepTo(voxelInBlock(index_in_block) + Int3{1, 1, 1});
}

/// The place in Neighbors of the block that lies so many blocks away.
constexpr int neighborOf(Int3 step) { return 9 * step.x + 3 * step.y + step.z + 13; }

struct Holding {
  uint16_t neighbor;
  uint16_t index;
};

constexpr auto kHoldings = [] {
  std::array<Holding, stepTo({0, 0, kPlaceSide})> holdings{};
  for (int place = 0; place < std::ssize(holdings); ++place) {
    const Int3 voxel{place % kPlaceSide - 1, place / kPlaceSide % kPlaceSide - 1,
                     place / kPlaceSteps[2] - 1};
    holdings[place] = {static_cast<uint16_t>(neighborOf(blockOf(voxel))),
                       static_cast<uint16_t>(indexInBlock(voxel))};
  }
  return holdings;
}();

/// One slice's edges along one axis, whose vertices are numbered in a row.
struct EdgeRun {
  uint64_t edges;
  uint32_t first_vertex;
};
/// The runs that a slice's cubes touch, by `3 * corner + axis`. The corner says which of the 2x2x2
/// slices from that one on holds the run.
using EdgeRuns = std::array<EdgeRun, kCubeEdgeCodes>;

struct EdgePlace {
  uint8_t run;
  uint8_t bit;
};

/// For each cube of a slice, and each edge as in CubeCase.
constexpr auto kEdgePlaces = [] {
  std::array<std::array<EdgePlace, kCubeEdgeCodes>, kSliceVoxels> places{};
  for (int cube = 0; cube < kSliceVoxels; ++cube) {
    for (int edge = 0; edge < kCubeEdgeCodes; ++edge) {
      const Int3 start = voxelInBlock(cube) + cornerOfCell(edge / 3);
      const int corner = start.x / kBlockSide + 2 * (start.y / kBlockSide) + 4 * start.z;
      places[cube][edge] = {static_cast<uint8_t>(3 * corner + edge % 3),
                            static_cast<uint8_t>(indexInBlock(start) % kSliceVoxels)};
    }
  }
  return places;
}();

constexpr std::array<Voxel, kBlockVoxels> kNoVoxels{};
constexpr std::array<ColorVoxel, kBlockVoxels> kNoColors{};
constexpr std::array<SliceSigns, kBlockSide> kNoSigns{};

/// Works on the cubes or the vertices of one block in rounds. A round first loads all its voxels,
/// so that the cache misses overlap, and then computes in loops that the compiler vectorises.
class BlockMesher {
 public:
  BlockMesher(const MarchingCubes& steps, int block)
      : steps_(steps), block_(block), first_slice_(block * kBlockSide) {
    for (int i = 0; i < 27; ++i) {
      const int holder = steps.neighbors[block].at[i];
      const BlockView view = holder >= 0 ? steps.blocks[holder] : BlockView{};
      voxels_[i] = view.voxels != nullptr ? view.voxels : kNoVoxels.data();
      colors_[i] = view.colors != nullptr ? view.colors : kNoColors.data();
      signs_[i] = holder >= 0 ? steps.signs + ptrdiff_t{holder} * kBlockSide : kNoSigns.data();
    }
  }

  /// Takes the lips out of the block's cubes.
  void dropLips() const {
    uint64_t* const cubes = steps_.cubes + first_slice_;
    uint16_t indices[kBlockVoxels];
    int count = 0;
    for (int slice = 0; slice < kBlockSide; ++slice) {
      for (uint64_t left = cubes[slice]; left != 0; left &= left - 1)
        indices[count++] = static_cast<uint16_t>(slice * kSliceVoxels + lowestBit(left));
    }
    for (int first = 0; first < count; first += kRound) {
      const int used = std::min(kRound, count - first);
      Voxel corners[8][kRound];
      for (int i = 0; i < kRound; ++i) {
        const int place = placeOf(indices[first + std::min(i, used - 1)]);
#pragma GCC unroll 8
        for (int corner = 0; corner < 8; ++corner)
          corners[corner][i] = voxelAt(place + stepToCorner(corner));
      }
      float means[8][kRound];
      for (int corner = 0; corner < 8; ++corner) findMeans(corners[corner], means[corner]);
      // As isLip(), edge by edge.
      uint32_t is_lip[kRound] = {};
      const float step = steps_.rule.lip_step;
      for (int edge = 0; edge < kCubeEdgeCodes; ++edge) {
        const int from = edge / 3;
        const int to = from | 1 << edge % 3;
        if (to == from) continue;
        for (int i = 0; i < kRound; ++i) {
          const float low = lesser(means[from][i], means[to][i]);
          const float high = greater(means[from][i], means[to][i]);
          is_lip[i] |= uint32_t{low < 0} & uint32_t{high >= 0} & uint32_t{high - low > step};
        }
      }
      for (int i = 0; i < used; ++i) {
        const int index = indices[first + i];
        cubes[index / kSliceVoxels] ^= uint64_t{is_lip[i]} << index % kSliceVoxels;
      }
    }
  }

  /// Returns the end of what it wrote.
  Vertex* writeVertices(Vertex* out) const {
    Edge edges[3 * kBlockVoxels];
    int count = 0;
    for (int slice = 0; slice < kBlockSide; ++slice) {
      for (uint16_t axis = 0; axis < 3; ++axis) {
        for (uint64_t left = steps_.edges[first_slice_ + slice].along[axis]; left != 0;
             left &= left - 1)
          edges[count++] = {static_cast<uint16_t>(slice * kSliceVoxels + lowestBit(left)), axis};
      }
    }
    for (int first = 0; first < count; first += kRound)
      writeRound({edges + first, edges + std::min(first + kRound, count)}, out + first);
    return out + count;
  }

  /// Returns the end of what it wrote.
  Triangle* writeTriangles(Triangle* out) const {
    // Each row of voxels has a bit for those that are inside, with that of the next block's first.
    uint32_t rows[kBlockSide + 1][kBlockSide + 1];
    for (int z = 0; z <= kBlockSide; ++z) {
#pragma GCC unroll 9
      for (int y = 0; y <= kBlockSide; ++y) {
        const auto row_in = [&](int block_x) HWY_ATTR {
          const SliceSigns* signs = signs_[neighborOf({block_x, y / kBlockSide, z / kBlockSide})];
          return static_cast<uint8_t>(signs[z % kBlockSide].inside >>
                                      kBlockSide * (y % kBlockSide));
        };
        rows[z][y] = row_in(0) | row_in(1) << kBlockSide;
      }
    }
    for (int z = 0; z < kBlockSide; ++z) {
      if (steps_.cubes[first_slice_ + z] == 0) continue;
      const EdgeRuns runs = edgeRunsAround(z);
      for (uint64_t left = steps_.cubes[first_slice_ + z]; left != 0; left &= left - 1) {
        const Int3 at = voxelInBlock(lowestBit(left));
        const auto pair = [&](int up, int on)
                              HWY_ATTR { return rows[z + on][at.y + up] >> at.x & 3; };
        const CubeCase& cube =
            steps_.cases->of[pair(0, 0) | pair(1, 0) << 2 | pair(0, 1) << 4 | pair(1, 1) << 6];
        const auto vertex_on = [&, &places = kEdgePlaces[lowestBit(left)]](int edge) HWY_ATTR {
          const EdgeRun& run = runs[places[edge].run];
          return run.first_vertex +
                 std::popcount(run.edges & ((uint64_t{1} << places[edge].bit) - 1));
        };
        for (const uint8_t* edge = cube.edges; edge < cube.edges + 3 * cube.triangles; edge += 3) {
          *out++ = {{vertex_on(edge[0]), vertex_on(edge[1]), vertex_on(edge[2])}};
        }
      }
    }
    return out;
  }

 private:
  static constexpr int kRound = 16;

  struct Edge {
    uint16_t start;  ///< The voxel's index in the block.
    uint16_t axis;
  };

  [[nodiscard]] Voxel voxelAt(int place) const {
    return voxels_[kHoldings[place].neighbor][kHoldings[place].index];
  }
  [[nodiscard]] const ColorVoxel& colorAt(int place) const {
    return colors_[kHoldings[place].neighbor][kHoldings[place].index];
  }

  /// A voxel that is not observed gets NaN.
  void findMeans(const Voxel (&voxels)[kRound], float (&means)[kRound]) const {
    const uint32_t min_weight = steps_.rule.min_weight;
    for (int i = 0; i < kRound; ++i)
      means[i] = weightOf(voxels[i]) >= min_weight ? meanSampleOf(voxels[i]) : NAN;
  }

  /// As MarchingCubes::slopeAt().
  static float slopeOf(float before, float here, float after) {
    const float rise = (std::isnan(after) ? here : after) - (std::isnan(before) ? here : before);
    return std::isunordered(before, after) ? rise : 0.5F * rise;
  }

  /// As MarchingCubes::vertexOn(), for up to kRound edges.
  void writeRound(std::span<const Edge> edges, Vertex* out) const {
    // Each end of an edge has its own voxel, and those before and after it on the two other axes.
    enum : uint8_t { kHere, kBeforeU, kAfterU, kBeforeV, kAfterV, kStencil };
    Voxel voxels[2][kStencil][kRound];
    int32_t axes[kRound];
    for (size_t i = 0; i < kRound; ++i) {
      const auto [start, axis] = edges[std::min(i, edges.size() - 1)];
      const int u = kPlaceSteps[axis == 0 ? 1 : 0];
      const int v = kPlaceSteps[axis == 2 ? 1 : 2];
      axes[i] = axis;
#pragma GCC unroll 2
      for (int end = 0; end < 2; ++end) {
        const int place = placeOf(start) + end * kPlaceSteps[axis];
        voxels[end][kHere][i] = voxelAt(place);
        voxels[end][kBeforeU][i] = voxelAt(place - u);
        voxels[end][kAfterU][i] = voxelAt(place + u);
        voxels[end][kBeforeV][i] = voxelAt(place - v);
        voxels[end][kAfterV][i] = voxelAt(place + v);
        prefetchLine(&colorAt(place));
      }
    }
    float means[2][kStencil][kRound];
    for (int i = 0; i < 2 * kStencil; ++i)
      findMeans(voxels[i / kStencil][i % kStencil], means[i / kStencil][i % kStencil]);

    float alongs[kRound];
    float normals[3][kRound];
    for (int i = 0; i < kRound; ++i) {
      const float along = MarchingCubes::crossingOf(means[0][kHere][i], means[1][kHere][i]);
      const auto across = [&](int before) HWY_ATTR {
        const auto at = [&](int end) HWY_ATTR {
          return slopeOf(means[end][before][i], means[end][kHere][i], means[end][before + 1][i]);
        };
        return (1.0F - along) * at(0) + along * at(1);
      };
      const float rise = means[1][kHere][i] - means[0][kHere][i];
      const float u = across(kBeforeU);
      const float v = across(kBeforeV);
      const float unless_y = axes[i] == 0 ? u : v;
      const Float3 normal = normalized(
          Float3{axes[i] == 0 ? rise : u, axes[i] == 1 ? rise : unless_y, axes[i] == 2 ? rise : v});
      alongs[i] = along;
      normals[0][i] = normal.x;
      normals[1][i] = normal.y;
      normals[2][i] = normal.z;
    }

    const MeshRule rule = steps_.rule;
    const BlockKey key = steps_.blocks[block_].key;
    for (size_t i = 0; i < edges.size(); ++i) {
      static constexpr Double3 kUnits[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
      const auto [start, axis] = edges[i];
      const Double3 position = voxelCentre(key, voxelInBlock(start)) + kUnits[axis] * alongs[i];
      const uint32_t weight = lesser(weightOf(voxels[0][kHere][i]), weightOf(voxels[1][kHere][i]));
      const Rgba color = MarchingCubes::blend(
          colorAt(placeOf(start)), colorAt(placeOf(start) + kPlaceSteps[axis]), alongs[i]);
      out[i] = {position * rule.voxel_size_m,
                {normals[0][i], normals[1][i], normals[2][i]},
                weight < rule.firm_weight ? color & ~kFirmBit : color};
    }
  }

  /// Any slice will do for one that is not stored, since no cube has an edge there.
  [[nodiscard]] EdgeRuns edgeRunsAround(int z) const {
    EdgeRuns runs;
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; ++corner) {
      const auto [x, y, up] = cornerOfCell(corner);
      const int holder = steps_.neighbors[block_].at[neighborOf({x, y, (z + up) / kBlockSide})];
      const int slice = (holder >= 0 ? holder : block_) * kBlockSide + (z + up) % kBlockSide;
      uint32_t vertex = steps_.counts[slice].vertices;
      for (int axis = 0; axis < 3; ++axis) {
        runs[3 * corner + axis] = {steps_.edges[slice].along[axis], vertex};
        vertex += std::popcount(steps_.edges[slice].along[axis]);
      }
    }
    return runs;
  }

  const MarchingCubes& steps_;
  int block_;
  int first_slice_;
  std::array<const Voxel*, 27> voxels_;
  std::array<const ColorVoxel*, 27> colors_;
  std::array<const SliceSigns*, 27> signs_;
};

/// Asks for the voxels of the next block but one.
void prefetchAfter(const MarchingCubes& steps, int block) {
  const Voxel* voxels = steps.blocks[std::min(block + 2, steps.block_count - 1)].voxels;
  for (int i = 0; i < kBlockVoxels; i += kBlockSide) prefetchLine(voxels + i);
}

HWY_FLATTEN void findCubes(const MarchingCubes& shared_steps, int first, int end) {
  const MarchingCubes steps = shared_steps;
  for (int block = first; block < end; ++block) {
    for (int slice = block * kBlockSide; slice < (block + 1) * kBlockSide; ++slice)
      steps.cubes[slice] = steps.crossedCubes(slice);
    if (!(steps.rule.lip_step > 0)) continue;
    prefetchAfter(steps, block);
    BlockMesher(steps, block).dropLips();
  }
}

HWY_FLATTEN void findEdges(const MarchingCubes& shared_steps, int first, int end) {
  const MarchingCubes steps = shared_steps;
  for (int slice = first * kBlockSide; slice < end * kBlockSide; ++slice) steps.findEdges(slice);
}

HWY_FLATTEN void writeBlocks(const MarchingCubes& shared_steps, int first, int end,
                             Vertex* vertices, Triangle* triangles) {
  const MarchingCubes steps = shared_steps;
  for (int block = first; block < end; ++block) {
    prefetchAfter(steps, block);
    const BlockMesher mesher(steps, block);
    vertices = mesher.writeVertices(vertices);
    triangles = mesher.writeTriangles(triangles);
  }
}

}  // namespace tsdf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tsdf {

HWY_EXPORT(findCubes);
HWY_EXPORT(findEdges);
HWY_EXPORT(writeBlocks);

void findCubesOfBlocks(const MarchingCubes& steps, int first, int end) {
  HWY_DYNAMIC_DISPATCH(findCubes)(steps, first, end);
}

void findEdgesOfBlocks(const MarchingCubes& steps, int first, int end) {
  HWY_DYNAMIC_DISPATCH(findEdges)(steps, first, end);
}

void writeMeshOfBlocks(const MarchingCubes& steps, int first, int end, Vertex* vertices,
                       Triangle* triangles) {
  HWY_DYNAMIC_DISPATCH(writeBlocks)(steps, first, end, vertices, triangles);
}

}  // namespace tsdf
#endif
