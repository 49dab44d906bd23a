#include <algorithm>

#include "cuda/bridges.cuh"
#include "cuda/surfels.cuh"
#include "rules/scans/scan_normals.h"

namespace tsdf::cuda {
namespace {

constexpr int kThreads = 128;

/// An open-addressing table with more slots than the batch has points, so it cannot fill.
struct CellTable {
  CellKey* keys;
  uint32_t slots;

  [[nodiscard]] __device__ uint32_t insert(CellKey key) const {
    for (uint32_t at = __umulhi(hashOf(key), slots);; at = at + 1 < slots ? at + 1 : 0) {
      const CellKey held = atomicCAS(atomicWord(keys + at), kNoKey, key);
      if (held == kNoKey || held == key) return at;
    }
  }

  /// The key's slot, or a free one if it is not there.
  [[nodiscard]] __device__ uint32_t find(CellKey key) const {
    uint32_t at = __umulhi(hashOf(key), slots);
    while (keys[at] != key && keys[at] != kNoKey) at = at + 1 < slots ? at + 1 : 0;
    return at;
  }
};

template <typename Words>
__device__ void addAtomically(Words& total, const Words& more) {
  for (size_t i = 0; i < sizeof(Words) / sizeof(uint64_t); ++i)
    atomicAdd(atomicWord(total.of + i), more.of[i]);
}

/// Each cell's sums, by its slot. Normals and colours are null if no scan of the batch has any.
struct CellSums {
  CellTable table;
  Sums* positions;
  Sums* normals;
  Sums* colors;
};

__global__ void sumPoints(const ScanView* __restrict__ views, CellSums cells) {
  const ScanView& view = views[blockIdx.y];
  const uint32_t point = blockIdx.x * blockDim.x + threadIdx.x;
  Int3 position{};
  if (point >= view.count || !placePoint(view, point, position)) return;
  const uint32_t slot = cells.table.insert(cellKey(cellAt(position, kCellBits), blockIdx.y));
  addAtomically(cells.positions[slot], Sums::one(position));
  if (view.normals != nullptr) addAtomically(cells.normals[slot], normalOfPoint(view, point));
  if (view.colors != nullptr) addAtomically(cells.colors[slot], colorOfPoint(view, point));
}

struct ListSurfel {
  CellSums cells;
  ScanSurfel* items;
  uint32_t* count;

  __device__ void operator()(size_t slot) const {
    if (cells.table.keys[slot] == kNoKey) return;
    items[atomicAdd(count, 1)] = {
        surfelOf(cells.positions[slot], cells.normals != nullptr ? cells.normals[slot] : Sums{},
                 cells.colors != nullptr ? cells.colors[slot] : Sums{}),
        scanOf(cells.table.keys[slot])};
  }
};

struct Level {
  CellTable table;
  Moments* moments;
  int number;
  bool carving;
};

struct AddMoments {
  Level level;

  __device__ void operator()(const ScanView& /*view*/, uint32_t scan, const Surfel& surfel) const {
    const Int3 cell = cellAt(surfel.position, cellBitsAt(level.number));
    addAtomically(level.moments[level.table.insert(cellKey(cell, scan))],
                  Moments::one(surfel.position));
  }
};

struct TryNormal {
  Level level;

  __device__ void operator()(const ScanView& view, uint32_t scan, Surfel& surfel) const {
    if (hasNormal(surfel) || !estimatesNormals(view, level.carving)) return;
    tryNormalAt(view, level.number, surfel, [&](Int3 cell) {
      const uint32_t slot = level.table.find(cellKey(cell, scan));
      return level.table.keys[slot] != kNoKey ? level.moments + slot : nullptr;
    });
  }
};

DeviceSurfels thin(std::span<const ScanView> views, const ScanView* device_views, size_t points,
                   const CellTable& table, const Stream& stream) {
  uint32_t most_points = 0;
  bool any_normals = false;
  bool any_colors = false;
  for (const ScanView& view : views) {
    most_points = std::max(most_points, view.count);
    any_normals |= view.normals != nullptr;
    any_colors |= view.colors != nullptr;
  }
  const auto positions = DeviceArray<Sums>::zeros(table.slots, stream);
  const auto normals = DeviceArray<Sums>::zeros(any_normals ? table.slots : 0, stream);
  const auto colors = DeviceArray<Sums>::zeros(any_colors ? table.slots : 0, stream);
  const CellSums cells{table, positions.data(), normals.data(), colors.data()};
  const dim3 grid(static_cast<unsigned>(divideRoundingUp(most_points, kThreads)),
                  static_cast<unsigned>(views.size()));
  stream.launch(sumPoints, grid, kThreads, device_views, cells);

  DeviceSurfels surfels{{points, stream}, DeviceArray<uint32_t>::zeros(1, stream)};
  stream.forEach(table.slots, ListSurfel{cells, surfels.items.data(), surfels.count.data()});
  return surfels;
}

}  // namespace

DeviceSurfels makeSurfels(std::span<const ScanView> views, const ScanView* device_views,
                          bool carving, const Stream& stream) {
  size_t points = 0;
  bool any_estimates = false;
  for (const ScanView& view : views) {
    points += view.count;
    any_estimates |= estimatesNormals(view, carving);
  }
  const auto keys = DeviceArray<CellKey>::zeros(points + points / 2 + 1, stream);
  const CellTable table{keys.data(), static_cast<uint32_t>(keys.size())};
  DeviceSurfels surfels = thin(views, device_views, points, table, stream);

  for (int number = 0; number < kNormalLevels && any_estimates; ++number) {
    if (number == kLevelsBeforeBridges && std::ranges::any_of(views, &ScanView::bridges))
      surfels.bridges = findBridges(surfels, views.size(), device_views, stream);
    stream.clear(keys.data(), keys.size() * sizeof(CellKey));
    const auto moments = DeviceArray<Moments>::zeros(table.slots, stream);
    const Level level{table, moments.data(), number, carving};
    forEachSurfel(surfels, device_views, stream, AddMoments{level});
    forEachSurfel(surfels, device_views, stream, TryNormal{level});
  }
  return surfels;
}

}  // namespace tsdf::cuda
