#include "cuda/surfels.cuh"

#include <algorithm>

namespace tsdf::cuda {
namespace {

/// A cell's first point gives it a number. Neighbouring surfels so stay together, as in the scan.
__global__ void __launch_bounds__(kLoopThreads)
    sumPoints(Surfels surfels, SurfelMaker::Cells cells) {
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
  SurfelMaker::Cells cells;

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
                         Scratch& scratch)
    : views_(views) {
  size_t points = 0;
  bool any_normals = false;
  bool any_colors = false;
  for (const ScanView& view : views) {
    points += view.count;
    any_normals |= view.normals != nullptr;
    any_colors |= view.colors != nullptr;
  }
  // The longest chain of probes is far shorter in a sparse table.
  const size_t slots = std::max(points + points / 2 + 1, 4 * std::min(points, kFewPoints));
  surfels_ = {device_views, scratch.array<ScanSurfel>(points), scratch.zeros<uint32_t>(1), points};
  cells_ = {{scratch.zeros<CellKey>(slots), static_cast<uint32_t>(slots)},
            scratch.zeros<Sums>(slots),
            scratch.zeros<Sums>(any_normals ? slots : 0),
            scratch.zeros<Sums>(any_colors ? slots : 0),
            scratch.array<uint32_t>(points)};
}

void SurfelMaker::run(const Stream& stream) const {
  const dim3 grid(groupsForLoop(std::ranges::max(views_, {}, &ScanView::count).count),
                  static_cast<unsigned>(views_.size()));
  stream.launchEarly(sumPoints, grid, kLoopThreads, surfels_, cells_);
  stream.forEach(surfels_.capacity, MakeSurfel{surfels_, cells_});
}

}  // namespace tsdf::cuda
