#include "cuda/surfels.cuh"

#include <algorithm>

#include "cuda/cell_table.cuh"

namespace tsdf::cuda {
namespace {

/// Each cell's sums, by its slot. Normals and colours are null if no scan of the batch has any.
struct CellSums {
  CellTable table;
  Sums* positions;
  Sums* normals;
  Sums* colors;
  uint32_t* slots_of_surfels;
};

/// A cell's first point gives it a number. Neighbouring surfels so stay together, as in the scan.
__global__ void __launch_bounds__(kLoopThreads) sumPoints(Surfels surfels, CellSums cells) {
  awaitEarlierKernel();
  const ScanView& view = surfels.views[blockIdx.y];
  const uint32_t point = blockIdx.x * kLoopThreads + threadIdx.x;
  Int3 position{};
  const bool is_used = point < view.count && placePoint(view, point, position);
  CellTable::Entry cell{};
  if (is_used) cell = cells.table.insert(cellKey(cellAt(position, kCellBits), blockIdx.y));
  const auto total_in = [&](Sums* sums) { return is_used ? sums + cell.slot : nullptr; };
  addAtomically(total_in(cells.positions), Sums::one(position));
  if (view.normals != nullptr)
    addAtomically(total_in(cells.normals), is_used ? normalOfPoint(view, point) : Sums{});
  if (view.colors != nullptr)
    addAtomically(total_in(cells.colors), is_used ? colorOfPoint(view, point) : Sums{});
  if (cell.is_new) cells.slots_of_surfels[atomicAdd(surfels.count, 1)] = cell.slot;
}

struct MakeSurfel {
  Surfels surfels;
  CellSums cells;

  __device__ void operator()(size_t i) const {
    if (i >= *surfels.count) return;
    const uint32_t slot = cells.slots_of_surfels[i];
    surfels.items[i] = {
        surfelOf(cells.positions[slot], cells.normals != nullptr ? cells.normals[slot] : Sums{},
                 cells.colors != nullptr ? cells.colors[slot] : Sums{}),
        scanOf(cells.table.keys[slot])};
  }
};

}  // namespace

SurfelMaker::SurfelMaker(std::span<const ScanView> views, const ScanView* device_views,
                         Zeroing& zeroing, const Stream& stream)
    : views_(views), device_views_(device_views) {
  size_t points = 0;
  bool any_normals = false;
  bool any_colors = false;
  for (const ScanView& view : views) {
    points += view.count;
    any_normals |= view.normals != nullptr;
    any_colors |= view.colors != nullptr;
  }
  const size_t slots = points + points / 2 + 1;
  items_ = {points, stream};
  count_ = zeroing.zeros<uint32_t>(1);
  keys_ = zeroing.zeros<CellKey>(slots);
  positions_ = zeroing.zeros<Sums>(slots);
  normals_ = zeroing.zeros<Sums>(any_normals ? slots : 0);
  colors_ = zeroing.zeros<Sums>(any_colors ? slots : 0);
  slots_of_surfels_ = {points, stream};
}

void SurfelMaker::run(const Stream& stream) const {
  const CellSums cells{{keys_.data(), static_cast<uint32_t>(keys_.size())},
                       positions_.data(),
                       normals_.data(),
                       colors_.data(),
                       slots_of_surfels_.data()};
  const dim3 grid(groupsForLoop(std::ranges::max(views_, {}, &ScanView::count).count),
                  static_cast<unsigned>(views_.size()));
  stream.launchEarly(sumPoints, grid, kLoopThreads, surfels(), cells);
  stream.forEach(items_.size(), MakeSurfel{surfels(), cells});
}

}  // namespace tsdf::cuda
