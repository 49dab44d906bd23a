#include "volume/cpu/surfels.h"

#include <array>
#include <span>
#include "base/parallel.h"

namespace tsdf {
namespace {

/// Adds to the total at `number`, or appends a total if `number` is one past the end.
template <typename Words>
void addAt(std::vector<Words>& totals, uint32_t number, const Words& more) {
  if (number == totals.size()) {
    totals.push_back(more);
  } else {
    addWords(totals[number], more);
  }
}

}  // namespace

void SurfelMaker::make(const ScanView& view, bool carving, std::vector<Surfel>& surfels,
                       std::vector<SurfelTriangle>& bridges) {
  thin(view, surfels);
  const bool fits = estimatesNormals(view, carving) && !std::ranges::all_of(surfels, hasNormal);
  if (fits) {
    sumMoments(surfels);
    fitNormals(view, 0, kLevelsBeforeBridges, surfels);
  }
  bridges.clear();
  if (view.bridges) bridge_finder_.find(view, surfels, bridges);
  if (fits) fitNormals(view, kLevelsBeforeBridges, kNormalLevels, surfels);
}

void SurfelMaker::thin(const ScanView& view, std::vector<Surfel>& surfels) {
  cells_.reset(std::min<size_t>(view.count, 1 << 20));
  for (std::vector<Sums>* sums : {&positions_, &normals_, &colors_}) sums->clear();
  for (uint32_t first = 0; first < view.count; first += kRound) {
    std::array<std::pair<uint32_t, Int3>, kRound> placed;
    size_t count = 0;
    for (uint32_t point = first; point < std::min<size_t>(first + kRound, view.count); ++point) {
      Int3 position{};
      if (!placePoint(view, point, position)) continue;
      cells_.prefetch(cellKey(cellAt(position, kCellBits), 0));
      placed[count++] = {point, position};
    }
    for (const auto& [point, position] : std::span(placed).first(count)) {
      const uint32_t cell = cells_.insert(cellKey(cellAt(position, kCellBits), 0));
      addAt(positions_, cell, Sums::one(position));
      if (view.normals != nullptr) addAt(normals_, cell, normalOfPoint(view, point));
      if (view.colors != nullptr) addAt(colors_, cell, colorOfPoint(view, point));
    }
  }
  surfels.resize(positions_.size());
  for (size_t i = 0; i < surfels.size(); ++i) {
    surfels[i] = surfelOf(positions_[i], normals_.empty() ? Sums{} : normals_[i],
                          colors_.empty() ? Sums{} : colors_[i]);
  }
}

void SurfelMaker::Level::reset(size_t expected_cells) {
  index.reset(expected_cells);
  cells.clear();
  moments.clear();
  filter.assign(std::bit_ceil(expected_cells / 4 + 1), 0);
}

template <typename CellOf, typename MomentsOf>
void SurfelMaker::Level::addAll(size_t count, CellOf cell_of, MomentsOf moments_of) {
  for (size_t i = 0; i < count; ++i) {
    index.prefetch(cellKey(cell_of(std::min(i + kRound, count - 1)), 0));
    const CellKey key = cellKey(cell_of(i), 0);
    const uint32_t number = index.insert(key);
    filter[filterBit(key) / 64] |= uint64_t{1} << filterBit(key) % 64;
    if (number == cells.size()) cells.push_back(cell_of(i));
    addAt(moments, number, moments_of(i));
  }
}

void SurfelMaker::Level::fitNormals(const ScanView& view, int number,
                                    std::span<Surfel* const> surfels) const {
  std::array<CellKey, 8 * kRound + 1> keys;
  std::array<uint8_t, 8 * kRound + 1> owners;
  size_t count = 0;
  for (size_t i = 0; i < surfels.size(); ++i) {
    const CellKey first = cellKey(firstOfWindow(*surfels[i], number), 0);
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; ++corner) {
      // A key's fields are far from overflowing, so steps between cells add to it.
      const CellKey key = first + (cellKey(cornerOfCell(corner), 0) - cellKey({}, 0));
      keys[count] = key;
      owners[count] = static_cast<uint8_t>(i);
      count += filter[filterBit(key) / 64] >> filterBit(key) % 64 & 1;
    }
  }
  for (size_t i = 0; i < count; ++i) index.prefetch(keys[i]);
  static constexpr Moments kNone{};
  std::array<const Moments*, 8 * kRound> found;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t cell = index.find(keys[i]);
    found[i] = cell != KeyIndex::kAbsent ? &moments[cell] : &kNone;
    prefetchLine(found[i]->of);
    prefetchLine(found[i]->of + 9);
  }
  std::array<Moments, kRound> windows{};
  for (size_t i = 0; i < count; ++i) addWords(windows[owners[i]], Moments(*found[i]));
  for (size_t i = 0; i < surfels.size(); ++i) fitNormal(view, windows[i], number, *surfels[i]);
}

void SurfelMaker::sumMoments(std::span<const Surfel> surfels) {
  for (int number = 0; number < kNormalLevels; ++number) {
    Level& level = levels_[number];
    level.reset(number == 0 ? surfels.size() : levels_[number - 1].cells.size());
    if (number == 0) {
      level.addAll(
          surfels.size(), [&](size_t i) { return cellAt(surfels[i].position, cellBitsAt(0)); },
          [&](size_t i) { return Moments::one(surfels[i].position); });
    } else {
      const Level& finer = levels_[number - 1];
      level.addAll(
          finer.cells.size(), [&](size_t i) { return cellAt(finer.cells[i], 1); },
          [&](size_t i) { return finer.moments[i]; });
    }
  }
}

void SurfelMaker::fitNormals(const ScanView& view, int first_level, int end_level,
                             std::span<Surfel> surfels) const {
  parallelRanges(surfels.size(), 4096, [&](size_t begin, size_t end) {
    std::vector<Surfel*> left;
    for (size_t i = begin; i < end; ++i) left.push_back(&surfels[i]);
    for (int number = first_level; number < end_level; ++number) {
      std::erase_if(left, [](const Surfel* surfel) { return hasNormal(*surfel); });
      for (size_t first = 0; first < left.size(); first += kRound)
        levels_[number].fitNormals(view, number,
                                   {&left[first], std::min(kRound, left.size() - first)});
    }
  });
}

}  // namespace tsdf
