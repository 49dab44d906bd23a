#include "cpu/surfels.h"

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

void SurfelMaker::Level::add(Int3 cell, const Moments& more) {
  const uint32_t number = index.insert(cellKey(cell, 0));
  if (number == cells.size()) cells.push_back(cell);
  addAt(moments, number, more);
}

void SurfelMaker::estimateNormals(const ScanView& view, std::vector<Surfel>& surfels) {
  for (int number = 0; number < kNormalLevels; ++number) {
    Level& level = levels_[number];
    level.index.reset(number == 0 ? surfels.size() : levels_[number - 1].cells.size());
    level.cells.clear();
    level.moments.clear();
    if (number == 0) {
      for (const Surfel& surfel : surfels)
        level.add(cellAt(surfel.position, cellBitsAt(0)), Moments::one(surfel.position));
      continue;
    }
    const Level& finer = levels_[number - 1];
    for (size_t i = 0; i < finer.cells.size(); ++i)
      level.add(cellAt(finer.cells[i], 1), finer.moments[i]);
  }

  parallelFor(surfels.size(), 4096, [&](size_t i) {
    for (int number = 0; number < kNormalLevels && !hasNormal(surfels[i]); ++number) {
      tryNormalAt(view, number, surfels[i], [&level = levels_[number]](Int3 cell) {
        const uint32_t found = level.index.find(cellKey(cell, 0));
        return found != KeyIndex::kAbsent ? &level.moments[found] : nullptr;
      });
    }
  });
}

}  // namespace tsdf
