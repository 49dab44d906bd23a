#include "cuda/scan_normals.cuh"

#include <algorithm>

#include "cuda/team.cuh"

namespace tsdf::cuda {
namespace {

/// The cells of kLevels levels from `first_level` on. A team takes a surfel, and each thread a
/// level.
template <int kLevels>
struct Levels {
  Surfels surfels;
  CellTable table;
  Moments* moments;
  int first_level;

  /// These cells are at least four times as wide as a surfel's, so x has room for the level.
  __device__ static CellKey keyOf(Int3 cell, uint32_t scan, int level) {
    return cellKey({cell.x * kNormalLevels + level, cell.y, cell.z}, scan);
  }
  [[nodiscard]] __device__ int level() const { return first_level + Team<kLevels>().lane; }

  [[nodiscard]] __device__ Moments windowAround(const Surfel& surfel, uint32_t scan) const {
    const Int3 first = firstOfWindow(surfel, level());
    CellKey keys[8];
    for (int i = 0; i < 8; ++i) keys[i] = keyOf(first + cornerOfCell(i), scan, level());
    uint32_t slots[8];
    table.findAll(keys, slots);
    Moments window{};
    for (const uint32_t slot : slots)
      addWords(window, slot != CellTable::kAbsent ? Moments(moments[slot]) : Moments{});
    return window;
  }
};

template <int kLevels>
struct AddMoments {
  Levels<kLevels> levels;

  __device__ void operator()(size_t i) const {
    Moments* total = nullptr;
    Int3 position{};
    if (i / kLevels < *levels.surfels.count) {
      const ScanSurfel& item = levels.surfels.items[i / kLevels];
      position = item.surfel.position;
      const Int3 cell = cellAt(position, cellBitsAt(levels.level()));
      total =
          levels.moments + levels.table.insert(levels.keyOf(cell, item.scan, levels.level())).slot;
    }
    addAtomically(total, Moments::one(position));
  }
};

template <int kLevels>
struct TryNormals {
  Levels<kLevels> levels;
  RangeImages images;
  bool carving;

  __device__ void operator()(size_t i) const {
    const auto number = static_cast<uint32_t>(i / kLevels);
    if (number >= *levels.surfels.count) return;
    auto [surfel, scan] = levels.surfels.items[number];
    const ScanView& view = levels.surfels.views[scan];
    if (hasNormal(surfel) || !estimatesNormals(view, carving)) return;
    const int level = levels.level();
    fitNormal(view, levels.windowAround(surfel, scan), level, surfel);
    Surfel& stored = levels.surfels.items[number].surfel;
    if (level + 1 == kLevelsBeforeBridges && view.bridges) {
      images.surroundingsOf(scan).judge(number, images.spacingOf(scan), surfel);
      stored.is_leaf = surfel.is_leaf;
    }
    // The lowest level that has a normal decides.
    const Team<kLevels> team;
    const unsigned found = team.ballot(hasNormal(surfel));
    if (found == 0 || team.lane != lowestBit(found)) return;
    stored.normal = surfel.normal;
    stored.narrowing = surfel.narrowing;
  }
};

}  // namespace

NormalFinder::NormalFinder(std::span<const ScanView> views, const Surfels& surfels, bool carving,
                           Scratch& scratch)
    : surfels_(surfels),
      carving_(carving),
      takes_all_levels_at_once_(surfels.capacity <= kFewPoints) {
  const auto estimates = [&](const ScanView& view) { return estimatesNormals(view, carving); };
  if (std::ranges::none_of(views, estimates)) return;
  const size_t most_cells = surfels.capacity * (takes_all_levels_at_once_ ? kNormalLevels : 1);
  const size_t slots = most_cells + divideRoundingUp(surfels.capacity, 2);
  table_ = {scratch.zeros<CellKey>(slots), static_cast<uint32_t>(slots)};
  moments_ = scratch.zeros<Moments>(slots);
}

void NormalFinder::run(const RangeImages& images, const Stream& stream) const {
  if (moments_ == nullptr) return;
  takes_all_levels_at_once_ ? runInRounds<kNormalLevels>(images, stream)
                            : runInRounds<1>(images, stream);
}

template <int kLevelsAtOnce>
void NormalFinder::runInRounds(const RangeImages& images, const Stream& stream) const {
  const size_t threads = roundUp(surfels_.capacity * kLevelsAtOnce, kWarpThreads);
  for (int first = 0; first < kNormalLevels; first += kLevelsAtOnce) {
    if (first > 0) {
      stream.clear(table_.keys, table_.slots * sizeof(CellKey));
      stream.clear(moments_, table_.slots * sizeof(Moments));
    }
    const Levels<kLevelsAtOnce> levels{surfels_, table_, moments_, first};
    stream.forEach(threads, AddMoments<kLevelsAtOnce>{levels});
    stream.forEach(threads, TryNormals<kLevelsAtOnce>{levels, images, carving_});
  }
}

}  // namespace tsdf::cuda
