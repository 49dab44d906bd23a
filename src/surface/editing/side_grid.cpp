#include "surface/editing/side_grid.h"

#include <algorithm>

#include "base/parallel.h"

namespace tsdf {
namespace {

template <typename Visit>
void forEachCellInParallel(Int3 size, const Visit& visit) {
  parallelFor(size.z, [&](size_t layer) {
    const auto z = static_cast<int>(layer);
    forEachCell({{0, 0, z}, {size.x - 1, size.y - 1, z}}, visit);
  });
}

}  // namespace

SideGrid SideGrid::coarsened(int factor) const {
  const Int3 rest{factor - 1, factor - 1, factor - 1};
  SideGrid coarse((size + rest) / factor);
  forEachCellInParallel(coarse.size, [&](Int3 cell) {
    float outside = 0;
    float inside = 0;
    bool is_barred = true;
    forEachCell({cell * factor, lesserEach(cell * factor + rest, all().last)}, [&](Int3 fine) {
      const size_t at = indexOf(fine);
      if (states[at] == State::kBarrier) return;
      is_barred = false;
      if (states[at] != State::kUnknown) ++(values[at] < 0 ? inside : outside);
    });
    const size_t at = coarse.indexOf(cell);
    if (is_barred) coarse.states[at] = State::kBarrier;
    if (outside + inside == 0) return;
    coarse.values[at] = (outside - inside) / (outside + inside);
    // The two sides would cancel in a cell that holds both, and each would leak into the other.
    coarse.states[at] = outside > 0 && inside > 0 ? State::kBarrier : State::kKnown;
  });
  return coarse;
}

float SideGrid::interpolated(Float3 place) const {
  const Int3 low = floorToInt(place);
  const Float3 share = place - low.as<float>();
  const auto within = [&](Int3 cell) { return lesserEach(greaterEach(cell, {}), all().last); };
  const Int3 a = within(low);
  const Int3 b = within(low + Int3{1, 1, 1});
  const auto mix = [](float from, float to, float part) { return from + (to - from) * part; };
  const auto in_row = [&](int y, int z) {
    return mix(values[indexOf({a.x, y, z})], values[indexOf({b.x, y, z})], share.x);
  };
  const auto in_layer = [&](int z) { return mix(in_row(a.y, z), in_row(b.y, z), share.y); };
  return mix(in_layer(a.z), in_layer(b.z), share.z);
}

void SideGrid::relaxCell(Int3 cell, float overshoot) {
  const size_t at = indexOf(cell);
  if (states[at] != State::kUnknown) return;
  float sum = 0;
  float count = 0;
  const auto take = [&](bool is_there, size_t other) {
    if (!is_there || states[other] == State::kBarrier) return;
    sum += values[other];
    ++count;
  };
  const size_t layer = size_t{1} * size.x * size.y;
  take(cell.x > 0, at - 1);
  take(cell.x + 1 < size.x, at + 1);
  take(cell.y > 0, at - size.x);
  take(cell.y + 1 < size.y, at + size.x);
  take(cell.z > 0, at - layer);
  take(cell.z + 1 < size.z, at + layer);
  if (count > 0) values[at] += overshoot * (sum / count - values[at]);
}

/// Each half of a sweep takes the cells of one colour of a chequerboard. Those are no neighbours,
/// so threads change nothing.
void SideGrid::relax(int sweeps, float overshoot) {
  for (int half = 0; half < 2 * sweeps; ++half) {
    parallelFor(size.z, [&](size_t layer) {
      const auto z = static_cast<int>(layer);
      for (int y = 0; y < size.y; ++y) {
        for (int x = (y + z + half) % 2; x < size.x; x += 2) relaxCell({x, y, z}, overshoot);
      }
    });
  }
}

void SideGrid::fillUnknown(int band) {
  // A cell no wider than the band leaves some cells purely on each side.
  const int factor = std::clamp(band, 2, 4);
  SideGrid coarse = coarsened(factor);
  // With this overshoot, the sweeps that it takes to settle grow only with the grid's side.
  const int side = std::max(maxMagnitude(coarse.size), 8);
  coarse.relax(std::min(2 * side, 300), 2 / (1 + 6.0F / static_cast<float>(std::min(side, 150))));
  forEachCellInParallel(size, [&](Int3 cell) {
    constexpr Float3 kHalf{0.5F, 0.5F, 0.5F};
    if (const size_t at = indexOf(cell); states[at] == State::kUnknown)
      values[at] =
          coarse.interpolated((cell.as<float>() + kHalf) / static_cast<float>(factor) - kHalf);
  });
  relax(4, 1.2F);
}

}  // namespace tsdf
