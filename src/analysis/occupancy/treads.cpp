#include "analysis/occupancy/treads.h"

#include <numeric>

#include "analysis/occupancy/map_rule.h"
#include "base/stopping.h"

namespace tsdf {
namespace {

/// The side of a voxel that is most nearly its top.
int topSideOf(Double3 up) {
  int top = 0;
  for (int side = 1; side < 6; ++side) {
    if (dot(stepToSide(side).as<double>(), up) > dot(stepToSide(top).as<double>(), up)) top = side;
  }
  return top;
}

/// Adds a tread to each cell whose centre lies in the voxel column of a zero crossing. In a tilted
/// volume those are up to a few, and in a level one it is the cell beneath.
void addTreads(const CellGrid& grid, Double3 crossing, Double3 top, bool is_sure,
               std::vector<Tread>& treads) {
  const Mat3<double> world_from_map = grid.mapFromWorld().transposed();
  const Double3 middle = floorEach(crossing) + Double3{0.5, 0.5, 0};
  for (int i = 0; i < 9; ++i) {
    const Double3 point =
        Double3{middle.x, middle.y, crossing.z} + Int3{i % 3 - 1, i / 3 - 1, 0}.as<double>();
    const Double3 way = world_from_map * (point - crossing);
    if (maxMagnitude(way - top * dot(way, top)) > MapRule::kTreadHalfWidthVoxels) continue;
    if (const uint32_t cell = grid.beneath(point); cell != CellGrid::kNone)
      treads.push_back({cell, static_cast<float>(crossing.z), is_sure});
  }
}

std::vector<Tread> crossingsOf(const CodedVolume& volume, const CellGrid& grid, RiseLimits rises) {
  const Double3 up = grid.mapFromWorld().z;
  const int top_side = topSideOf(up);
  const Double3 top = stepToSide(top_side).as<double>();
  std::vector<Tread> treads;
  for (const uint32_t number : volume.nearSurfaces()) {
    throwIfStopped(number);
    const CodedBlock block = volume.block(number);
    for (int i = 0; i < kBlockVoxels; ++i) {
      if (!isInside(block.codes[i]) || !isOutside(block.beside(i, top_side))) continue;
      const int below = levelOf(block.codes[i]);
      const int rise = levelOf(block.beside(i, top_side)) - below;
      Double3 slope = block.slopeAt(i);
      slope = slope + top * (rise - dot(slope, top));
      if (rise > rises.lip || dot(slope, up) < MapRule::kUpwardCosine * length(slope)) continue;
      const Double3 crossing = grid.centreOf(block.first + voxelInBlock(i)) +
                               grid.mapFromWorld() * top * (-(below + 0.5) / rise);
      addTreads(grid, crossing, top, rise <= rises.sure, treads);
    }
  }
  return treads;
}

}  // namespace

Treads::Treads(const CodedVolume& volume, const CellGrid& grid, double max_step, RiseLimits rises)
    : treads_(crossingsOf(volume, grid, rises)), starts_(grid.size() + 1) {
  std::ranges::sort(treads_, {}, [](const Tread& tread) {
    return std::tuple(tread.cell, tread.height, tread.is_sure);
  });
  // Two surfaces that face up are at least two voxels apart, so nearer ones are the same.
  const auto twins = std::ranges::unique(treads_, [](const Tread& lower, const Tread& upper) {
    return lower.cell == upper.cell && upper.height - lower.height < 1;
  });
  treads_.erase(twins.begin(), twins.end());
  for (const Tread& tread : treads_) ++starts_[tread.cell + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  joinPatches(grid, max_step);
}

const Tread* Treads::near(uint32_t cell, double height, double reach) const {
  const Tread* nearest = nullptr;
  for (const Tread& tread : in(cell)) {
    if (std::fabs(tread.height - height) > reach) continue;
    reach = std::fabs(tread.height - height);
    nearest = &tread;
  }
  return nearest;
}

void Treads::joinPatches(const CellGrid& grid, double max_step) {
  std::vector<bool> is_joined(treads_.size());
  std::vector<size_t> open;
  for (size_t first = 0; first < treads_.size(); ++first) {
    if (is_joined[first]) continue;
    is_joined[first] = true;
    for (open = {first}; !open.empty();) {
      Tread& tread = treads_[open.back()];
      open.pop_back();
      tread.patch = patch_count_;
      for (const CellPlace step : kCellSteps) {
        const Tread* next = near(grid.beside(tread.cell, step), tread.height, max_step);
        if (next == nullptr || is_joined[next - treads_.data()]) continue;
        is_joined[open.emplace_back(next - treads_.data())] = true;
      }
    }
    ++patch_count_;
  }
}

}  // namespace tsdf
