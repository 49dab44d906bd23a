#include "cuda/scan_normals.cuh"

#include "cuda/cell_table.cuh"
#include "cuda/team.cuh"

namespace tsdf::cuda {
namespace {

/// Fewer points leave most of the GPU idle, so all levels are tried at once. More go level by
/// level, which takes less memory, and spares the surfels that have a normal by then.
constexpr size_t kMostPointsForAllLevels = 1 << 17;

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
    tryNormalAt(view, level, surfel, [&, scan = scan](Int3 cell) {
      const uint32_t slot = levels.table.find(levels.keyOf(cell, scan, level));
      return levels.table.keys[slot] != kNoKey ? levels.moments + slot : nullptr;
    });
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

NormalFinder::NormalFinder(const Surfels& surfels, bool carving, Zeroing& zeroing)
    : surfels_(surfels),
      carving_(carving),
      takes_all_levels_at_once_(surfels.capacity <= kMostPointsForAllLevels) {
  const size_t most_cells = surfels.capacity * (takes_all_levels_at_once_ ? kNormalLevels : 1);
  const size_t slots = most_cells + divideRoundingUp(surfels.capacity, 2);
  keys_ = zeroing.zeros<CellKey>(slots);
  moments_ = zeroing.zeros<Moments>(slots);
}

void NormalFinder::run(const RangeImages& images, const Stream& stream) const {
  takes_all_levels_at_once_ ? runInRounds<kNormalLevels>(images, stream)
                            : runInRounds<1>(images, stream);
}

template <int kLevelsAtOnce>
void NormalFinder::runInRounds(const RangeImages& images, const Stream& stream) const {
  const size_t threads = roundUp(surfels_.capacity * kLevelsAtOnce, kWarpThreads);
  for (int first = 0; first < kNormalLevels; first += kLevelsAtOnce) {
    if (first > 0) {
      stream.clear(keys_.data(), keys_.size() * sizeof(CellKey));
      stream.clear(moments_.data(), moments_.size() * sizeof(Moments));
    }
    const Levels<kLevelsAtOnce> levels{
        surfels_, {keys_.data(), static_cast<uint32_t>(keys_.size())}, moments_.data(), first};
    stream.forEach(threads, AddMoments<kLevelsAtOnce>{levels});
    stream.forEach(threads, TryNormals<kLevelsAtOnce>{levels, images, carving_});
  }
}

}  // namespace tsdf::cuda
