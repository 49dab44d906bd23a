#include "surface/editing/watertight.h"

#include <unordered_map>

#include "base/parallel.h"
#include "base/stopping.h"
#include "surface/editing/convex_bound.h"
#include "surface/editing/mesh_edits.h"
#include "surface/editing/side_grid.h"
#include "volume/blocks/block_buffer.h"
#include "volume/mesh/mesh_components.h"
#include "volume/mesh/mesh_measures.h"
#include "volume/mesh/mesher.h"
#include "volume/mesh/triangle.h"

namespace tsdf {
namespace {

using State = SideGrid::State;

/// A flat sheet has no inside, so it gets a back this far behind it.
constexpr float kLeastThicknessVoxels = 2;

/// The keys of the first and the last block that a solid within `bounds` needs.
Bounds blockKeysAround(const Bounds& bounds, double voxel_size_m) {
  const Bounds wider = bounds.widened((kLeastThicknessVoxels + 3) * voxel_size_m);
  return {floorEach(wider.min_m / (voxel_size_m * kBlockSide)),
          floorEach(wider.max_m / (voxel_size_m * kBlockSide))};
}

/// The places under the surface's cuts, two voxels behind the backdrops. A hull that holds them
/// leaves it to the planes to end the solid.
std::vector<Double3> feetOf(const Mesh& surface, std::span<const Backdrop> backdrops,
                            double voxel_size_m) {
  std::vector<Double3> feet_m;
  for (const Backdrop& backdrop : backdrops) {
    for (const Vertex& vertex : surface.vertices) {
      if (backdrop.isBesideCut(vertex.position_m, voxel_size_m))
        feet_m.push_back(backdrop.footOf(vertex.position_m) - backdrop.normal * (2 * voxel_size_m));
    }
  }
  return feet_m;
}

/// The voxels around a surface, with the centre of each at its whole coordinates.
class Solid {
 public:
  Solid(const Mesh& surface, std::span<const Backdrop> backdrops, const MeshRule& rule,
        double truncation_m, const MemoryBudget& memory)
      : surface_(surface),
        backdrops_(backdrops),
        feet_m_(feetOf(surface, backdrops, rule.voxel_size_m)),
        rule_(rule),
        band_voxels_(static_cast<float>(truncation_m / rule.voxel_size_m)),
        blocks_(blocksAround(memory)),
        grid_((blocks_.last - blocks_.first + Int3{1, 1, 1}) * kBlockSide) {}

  /// A voxel counts as inside only near the surface, since a piece that was dropped has some too.
  void read(BlockStream& blocks) {
    const std::vector<bool> is_near = voxelsBehindSurface();
    for (BlockChunk chunk; !(chunk = blocks.next()).blocks.empty();) {
      for (const BlockView& block : chunk.blocks) {
        if (!blocks_.holds(block.key)) continue;
        const Int3 first = (block.key - blocks_.first) * kBlockSide;
        for (int i = 0; i < kBlockVoxels; ++i) {
          const Voxel voxel = block.voxels[i];
          if (weightOf(voxel) < rule_.min_weight) continue;
          const size_t at = grid_.indexOf(first + voxelInBlock(i));
          if (sumOf(voxel) < 0 && !is_near[at]) continue;
          grid_.values[at] = meanSampleOf(voxel) / kMaxSample;
          grid_.states[at] = State::kKnown;
        }
      }
    }
    for (const Backdrop& backdrop : backdrops_) bar(backdrop);
    for (const Vertex& vertex : surface_.vertices) {
      const auto [start, axis] = edgeOf(vertex);
      grid_.states[grid_.indexOf(start)] = State::kMeasured;
      grid_.states[grid_.indexOf(start + unitVector<int>(axis))] = State::kMeasured;
    }
  }

  /// A change of side with no vertex of the surface belongs to something that was dropped, such as
  /// a ghost. Its inside would otherwise come back as part of the solid.
  void forgetWhatWasDropped() {
    forEachCell(grid_.all(), [&](Int3 voxel) {
      const size_t at = grid_.indexOf(voxel);
      if (grid_.states[at] != State::kKnown || grid_.values[at] >= 0) return;
      for (int axis = 0; axis < 3; ++axis) {
        for (const Int3 beside : {voxel - unitVector<int>(axis), voxel + unitVector<int>(axis)}) {
          if (grid_.all().holds(beside) && grid_.values[grid_.indexOf(beside)] > 0)
            grid_.states[at] = State::kUnknown;
        }
      }
    });
  }

  void fillUnknown() { grid_.fillUnknown(static_cast<int>(band_voxels_)); }

  /// Carries the shape above each backdrop's roughness straight down, and ends it at the plane.
  void extendToBackdrops() {
    for (const Backdrop& backdrop : backdrops_) {
      const auto clear = static_cast<float>(backdrop.roughness_m / rule_.voxel_size_m) + 2;
      forEachCell(grid_.all(), [&](Int3 voxel) {
        const size_t at = grid_.indexOf(voxel);
        const float height = heightOver(backdrop, voxel);
        if (height > clear || grid_.states[at] == State::kMeasured) return;
        if (grid_.states[at] == State::kBarrier && height > -2) {
          grid_.values[at] = grid_.interpolated(voxel.as<float>() +
                                                backdrop.normal.as<float>() * (clear - height));
        }
        if (height < 2) grid_.values[at] = std::max(grid_.values[at], -height / band_voxels_);
      });
    }
  }

  /// The band behind a surface reaches past its rim, and would bulge out of a base that no sensor
  /// saw. The hull cuts that off, and ends the solid behind a wall.
  void cutToHull() {
    const ConvexBound hull = hullOfSurface();
    const Int3 last = blocks_.last - blocks_.first;
    parallelFor(last.z + 1, [&](size_t layer) {
      const auto z = static_cast<int>(layer);
      forEachCell({{0, 0, z}, {last.x, last.y, z}}, [&](Int3 block) { cutBlock(block, hull); });
    });
  }

  /// Keeps the pieces that hold a measured vertex. The others are bubbles in what was unknown.
  [[nodiscard]] Mesh mesh() const {
    Mesh closed = extractMesh(*crossedBlocks(), {rule_.voxel_size_m});
    std::unordered_map<size_t, const Vertex*> measured;
    for (const Vertex& vertex : surface_.vertices) measured[edgeNumberOf(vertex)] = &vertex;
    const std::vector<uint32_t> pieces = componentByVertex(closed);
    std::vector<bool> is_measured(pieces.size());
    for (size_t i = 0; i < pieces.size(); ++i) {
      throwIfStopped(i);
      const auto found = measured.find(edgeNumberOf(closed.vertices[i]));
      if (found == measured.end()) continue;
      closed.vertices[i] = *found->second;
      is_measured[pieces[i]] = true;
    }
    std::erase_if(closed.triangles, [&](const Triangle& triangle) {
      return !is_measured[pieces[triangle.vertices[0]]];
    });
    dropUnusedVertices(closed);
    return closed;
  }

 private:
  [[nodiscard]] VoxelBox blocksAround(const MemoryBudget& memory) const {
    const double voxel_size_m = rule_.voxel_size_m;
    Bounds bounds = boundsOf(surface_);
    for (const Double3& foot_m : feet_m_) bounds.take(foot_m);
    const size_t mesh_bytes = meshBytes(surface_.vertices.size(), surface_.triangles.size());
    memory.require(
        bytesToClose(bounds, mesh_bytes, voxel_size_m).work,
        Message("{watertight} takes every voxel in the box around the surface, and so"),
        Message("drop strays with {largest-piece} or {bounds}, or use a larger {voxel}"));
    const auto [first, last] = blockKeysAround(bounds, voxel_size_m);
    return {first.as<int32_t>(), last.as<int32_t>()};
  }

  [[nodiscard]] Double3 placeOf(Double3 position_m) const {
    return position_m / rule_.voxel_size_m - voxelCentre(blocks_.first, {});
  }
  [[nodiscard]] Double3 placeOf(const Vertex& vertex) const { return placeOf(vertex.position_m); }

  /// The height is in voxels.
  [[nodiscard]] float heightOver(const Backdrop& backdrop, Int3 voxel) const {
    return static_cast<float>(dot(voxel.as<double>() - placeOf(backdrop.point_m), backdrop.normal));
  }

  /// Neither the backdrop's inside nor the space around the object may spread under the object.
  void bar(const Backdrop& backdrop) {
    forEachCell(grid_.all(), [&](Int3 voxel) {
      if (heightOver(backdrop, voxel) * rule_.voxel_size_m < backdrop.roughness_m)
        grid_.states[grid_.indexOf(voxel)] = State::kBarrier;
    });
  }

  /// Marching cubes put the vertex between this voxel and the next one along this axis.
  [[nodiscard]] std::pair<Int3, int> edgeOf(const Vertex& vertex) const {
    const Double3 place = placeOf(vertex);
    const Double3 start = floorEach(place + Double3{1e-3, 1e-3, 1e-3});
    const Double3 along = place - start;
    const int axis = along.x > along.y ? 0 : 1;
    return {start.as<int32_t>(), along.z > along[axis] ? 2 : axis};
  }

  [[nodiscard]] size_t edgeNumberOf(const Vertex& vertex) const {
    const auto [start, axis] = edgeOf(vertex);
    return 3 * grid_.indexOf(start) + axis;
  }

  /// A flag for each voxel, which is set in the band behind the surface.
  [[nodiscard]] std::vector<bool> voxelsBehindSurface() const {
    std::vector<bool> is_behind(grid_.values.size());
    for (const Vertex& vertex : surface_.vertices) {
      for (int depth = 0; depth <= static_cast<int>(band_voxels_); ++depth) {
        const Int3 first =
            floorToInt(placeOf(vertex).as<float>() - vertex.normal * static_cast<float>(depth));
        forEachCell({greaterEach(first, {}), lesserEach(first + Int3{1, 1, 1}, grid_.all().last)},
                    [&](Int3 voxel) { is_behind[grid_.indexOf(voxel)] = true; });
      }
    }
    return is_behind;
  }

  [[nodiscard]] ConvexBound hullOfSurface() const {
    std::vector<Float3> points;
    for (const Vertex& vertex : surface_.vertices) points.push_back(placeOf(vertex).as<float>());
    // A flat opening faces exactly against the sum of the surface's own normals.
    Double3 facing{};
    for (const Triangle& triangle : surface_.triangles)
      facing = facing + facingOf(surface_, triangle);
    const Float3 back = -normalized(facing).as<float>();
    float front = INFINITY;
    for (const Float3& point : points) front = std::min(front, dot(point, back));
    for (size_t i = 0; i < surface_.vertices.size(); ++i) {
      const float lack = kLeastThicknessVoxels - (dot(points[i], back) - front);
      if (lack > 0) points.push_back(points[i] + back * lack);
    }
    for (const Double3& foot_m : feet_m_) points.push_back(placeOf(foot_m).as<float>());
    return {points, back};
  }

  void cutBlock(Int3 block, const ConvexBound& hull) {
    constexpr float kReach = kBlockSide;
    const Float3 centre = (block * kBlockSide).as<float>() + Float3{3.5F, 3.5F, 3.5F};
    const bool is_outside = hull.distanceOf(centre) > kReach;
    const ConvexBound nearby = hull.around(centre, kReach);
    forEachCell(VoxelBox::of(block), [&](Int3 voxel) {
      const size_t at = grid_.indexOf(voxel);
      if (grid_.states[at] == State::kMeasured) return;
      const float beyond = is_outside ? kReach : nearby.distanceOf(voxel.as<float>());
      // Just inside the hull, a steep value would push the cut outward.
      if (beyond > -1) grid_.values[at] = std::max(grid_.values[at], beyond / band_voxels_);
    });
  }

  /// Whether a cube with a corner in this block is cut by the surface.
  [[nodiscard]] bool isCrossed(Int3 block) const {
    const VoxelBox own = VoxelBox::of(block);
    bool has_side[2] = {};
    forEachCell(
        {greaterEach(own.first - Int3{1, 1, 1}, {}),
         lesserEach(own.last + Int3{1, 1, 1}, grid_.all().last)},
        [&](Int3 voxel) { has_side[grid_.values[grid_.indexOf(voxel)] < 0 ? 1 : 0] = true; });
    return has_side[0] && has_side[1];
  }

  void writeBlock(Int3 block, Voxel* voxels) const {
    constexpr uint32_t kWeight = 1 << 16;
    for (int i = 0; i < kBlockVoxels; ++i) {
      const float value = grid_.values[grid_.indexOf(block * kBlockSide + voxelInBlock(i))];
      const double sum = std::floor(std::clamp(value, -1.0F, 1.0F) * double{kMaxSample} * kWeight);
      voxels[i] = makeVoxel(static_cast<int64_t>(sum), kWeight);
    }
  }

  /// Each chunk is a layer of blocks across x.
  [[nodiscard]] std::unique_ptr<BlockStream> crossedBlocks() const {
    return streamFrom([this, last = blocks_.last - blocks_.first, x = 0]() mutable {
      std::vector<Int3> crossed;
      for (; x <= last.x && crossed.empty(); ++x) {
        forEachCell({{x, 0, 0}, {x, last.y, last.z}}, [&](Int3 block) {
          if (isCrossed(block)) crossed.push_back(block);
        });
      }
      std::sort(crossed.begin(), crossed.end());
      const auto buffer = std::make_shared<BlockBuffer>();
      buffer->resize(crossed.size(), false);
      BlockChunk chunk{{}, buffer};
      for (size_t i = 0; i < crossed.size(); ++i) {
        writeBlock(crossed[i], buffer->voxelsAt(i));
        chunk.blocks.push_back({blocks_.first + crossed[i], buffer->voxelsAt(i), nullptr});
      }
      return chunk;
    });
  }

  const Mesh& surface_;
  std::span<const Backdrop> backdrops_;
  std::vector<Double3> feet_m_;
  MeshRule rule_;
  float band_voxels_;
  /// The keys of the first and the last block.
  VoxelBox blocks_;
  SideGrid grid_;
};

}  // namespace

ClosingBytes bytesToClose(const Bounds& bounds, size_t mesh_bytes, double voxel_size_m) {
  const Double3 size =
      (blockKeysAround(bounds, voxel_size_m).size() + Double3{1, 1, 1}) * double{kBlockSide};
  const auto whole = [](double bytes) { return static_cast<size_t>(std::min(bytes, 0x1p50)); };
  // The coarser grids add a fifth. The new surface is a back for the old, and lids on its hull.
  const double grid_bytes = 1.2 * size.x * size.y * size.z * SideGrid::kBytesPerCell;
  const double hull_cells = 2 * (size.x * size.y + size.y * size.z + size.z * size.x);
  return {whole(grid_bytes) + 8 * mesh_bytes, 2 * mesh_bytes + whole(hull_cells * meshBytes(1, 2))};
}

Mesh closeSurface(const Mesh& surface, std::span<const Backdrop> backdrops, BlockStream& blocks,
                  const MeshRule& rule, double truncation_m, const MemoryBudget& memory) {
  Solid solid(surface, backdrops, rule, truncation_m, memory);
  solid.read(blocks);
  solid.forgetWhatWasDropped();
  solid.fillUnknown();
  solid.extendToBackdrops();
  solid.cutToHull();
  return solid.mesh();
}

}  // namespace tsdf
