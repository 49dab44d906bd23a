#include "cpu/surfels.h"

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

void SurfelMaker::make(const ScanView& view, bool carving, std::vector<Surfel>& surfels) {
  thin(view, surfels);
  if (estimatesNormals(view, carving) && !std::ranges::all_of(surfels, hasNormal)) {
    estimateNormals(view, surfels);
  }
}

void SurfelMaker::thin(const ScanView& view, std::vector<Surfel>& surfels) {
  cells_.reset(std::min<size_t>(view.count, 1 << 20));
  for (std::vector<Sums>* sums : {&positions_, &normals_, &colors_}) sums->clear();
  for (uint32_t point = 0; point < view.count; ++point) {
    Int3 position{};
    if (!placePoint(view, point, position)) continue;
    const uint32_t cell = cells_.insert(cellKey(cellAt(position, kCellBits), 0));
    addAt(positions_, cell, Sums::one(position));
    if (view.normals != nullptr) addAt(normals_, cell, normalOfPoint(view, point));
    if (view.colors != nullptr) addAt(colors_, cell, colorOfPoint(view, point));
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

void SurfelMaker::Level::add(Int3 cell, const Moments& more) {
  const CellKey key = cellKey(cell, 0);
  const uint32_t number = index.insert(key);
  filter[filterBit(key) / 64] |= uint64_t{1} << filterBit(key) % 64;
  if (number == cells.size()) cells.push_back(cell);
  addAt(moments, number, more);
}

inline Moments SurfelMaker::Level::windowFrom(Int3 first) const {
  std::array<CellKey, 9> keys{};
  size_t count = 0;
#pragma GCC unroll 8
  for (int corner = 0; corner < 8; ++corner) {
    // A key's fields are far from overflowing, so steps between cells add to it.
    const CellKey key = cellKey(first, 0) +
                        (cellKey({corner & 1, corner >> 1 & 1, corner >> 2}, 0) - cellKey({}, 0));
    keys[count] = key;
    count += filter[filterBit(key) / 64] >> filterBit(key) % 64 & 1;
  }
  Moments window{};
  for (const CellKey key : std::span(keys).first(count)) {
    if (const uint32_t found = index.find(key); found != KeyIndex::kAbsent)
      addWords(window, moments[found]);
  }
  return window;
}

void SurfelMaker::estimateNormals(const ScanView& view, std::vector<Surfel>& surfels) {
  for (int number = 0; number < kNormalLevels; ++number) {
    Level& level = levels_[number];
    level.reset(number == 0 ? surfels.size() : levels_[number - 1].cells.size());
    if (number == 0) {
      for (const Surfel& surfel : surfels)
        level.add(cellAt(surfel.position, cellBitsAt(0)), Moments::one(surfel.position));
      continue;
    }
    const Level& finer = levels_[number - 1];
    for (size_t i = 0; i < finer.cells.size(); ++i)
      level.add(cellAt(finer.cells[i], 1), finer.moments[i]);
  }

  parallelRanges(surfels.size(), 4096, [&](size_t begin, size_t end) {
    std::vector<Surfel*> left;
    for (size_t i = begin; i < end; ++i) left.push_back(&surfels[i]);
    for (int number = 0; number < kNormalLevels; ++number) {
      std::erase_if(left, [](const Surfel* surfel) { return hasNormal(*surfel); });
      for (Surfel* surfel : left)
        fitNormal(view, levels_[number].windowFrom(firstOfWindow(*surfel, number)), number,
                  *surfel);
    }
  });
}

}  // namespace tsdf
