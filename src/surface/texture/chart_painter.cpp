#include "surface/texture/chart_painter.h"

#include <utility>

#include "base/prefetch.h"
#include "sensor/image_sampling.h"

namespace tsdf {
namespace {

/// Mixes the values at a tile's corners for one of its texels.
template <typename Value>
Value mixCorners(const std::array<Value, 4>& corners, int texel) {
  const int row = texel / kNodeSpacing;
  const float right = static_cast<float>(texel % kNodeSpacing) / kNodeSpacing;
  const float down = static_cast<float>(row) / kNodeSpacing;
  return (corners[0] * (1 - right) + corners[1] * right) * (1 - down) +
         (corners[2] * (1 - right) + corners[3] * right) * down;
}

/// Gives texels with no colour the mean of their neighbours that have one, for so many rings.
void bleed(std::vector<Rgba>& colors, int width, int rings) {
  const auto count = static_cast<int>(colors.size());
  const auto for_each_beside = [&](int at, const auto& visit) {
    if (at % width > 0) visit(at - 1);
    if (at % width + 1 < width) visit(at + 1);
    if (at >= width) visit(at - width);
    if (at + width < count) visit(at + width);
  };
  std::vector<uint8_t> is_reached(colors.size());
  std::vector<int> ring;
  for (int at = 0; at < count; ++at) {
    is_reached[at] = isColor(colors[at]) ? 1 : 0;
    if (is_reached[at] != 0) ring.push_back(at);
  }
  for (; rings > 0 && !ring.empty(); --rings) {
    for (const int at : std::exchange(ring, {})) {
      for_each_beside(at, [&](int other) {
        if (std::exchange(is_reached[other], 1) == 0) ring.push_back(other);
      });
    }
    for (const int at : ring) {
      ColorVoxel sum{};
      for_each_beside(at,
                      [&](int other) { sum.add(colors[other], isColor(colors[other]) ? 1 : 0); });
      colors[at] = meanColorOf(sum);
    }
  }
}

}  // namespace

void ChartPainter::Blends::add(const Float3Bundle& levels, Float3 gains,
                               const Bundle<float>& shares) {
  const auto add_channel = [&](Bundle<float>& to, const Bundle<float>& from, float gain) {
    for (int i = 0; i < kBundleSize; ++i) to[i] += from[i] * gain * shares[i];
  };
  add_channel(sums.x, levels.x, gains.x);
  add_channel(sums.y, levels.y, gains.y);
  add_channel(sums.z, levels.z, gains.z);
  for (int i = 0; i < kBundleSize; ++i) weights[i] += shares[i];
}

ChartPainter::ChartPainter(const Chart& chart, const Canvas::Panel& panel, const Mesh& mesh)
    : chart_(chart),
      panel_(panel),
      texels_(texelsOf(chart, mesh)),
      broads_(panel.nodes.size()),
      weights_(nodeCount(chart)) {
  for (int top = 0; top < chart.height; top += kNodeSpacing) {
    for (int left = 0; left < chart.width; left += kNodeSpacing) {
      Bundle<float> heights;
      for (int i = 0; i < kBundleSize; ++i) {
        const int x = left + i % kNodeSpacing;
        const int y = top + i / kNodeSpacing;
        const Texel texel =
            x < chart.width && y < chart.height ? texels_[y * chart.width + x] : Texel{};
        heights[i] = texel.triangle != Texel::kEmpty ? texel.height : kNoHeight;
      }
      if (std::ranges::all_of(heights, [](float height) { return std::isnan(height); })) continue;
      tiles_.push_back({heights, {}});
      tile_places_.push_back({left, top});
    }
  }
  tiles_.shrink_to_fit();
  tile_places_.shrink_to_fit();
}

size_t ChartPainter::bytesFor(const Chart& chart) {
  return sizeof(ChartPainter) + chart.texels() * sizeof(Texel) +
         nodeCount(chart) * (sizeof(Tile) + sizeof(TilePlace) + sizeof(float)) +
         divideRoundingUp(nodeCount(chart), kBundleSize) * sizeof(Broads);
}

template <typename Value>
std::array<Value, 4> ChartPainter::cornersOf(TilePlace tile,
                                             const std::vector<Value>& of_nodes) const {
  const int columns = nodesAlong(chart_.width);
  const Value* first = &of_nodes[tile.top / kNodeSpacing * columns + tile.left / kNodeSpacing];
  return {first[0], first[1], first[columns], first[columns + 1]};
}

bool ChartPainter::addToNodes(uint32_t entry, const PhotoView& photo,
                              const PhotoView::ChartView& view, Float3 gains) {
  std::ranges::fill(weights_, 0.0F);
  bool is_among_best = false;
  for (size_t bundle = 0; bundle < panel_.nodes.size(); ++bundle) {
    const NodeBundle& nodes = panel_.nodes[bundle];
    Sights sights;
    if (!view.find(nodes.places, sights)) continue;
    Bundle<float> as_one_of_all = photo.centralitiesOf(sights);
    for (int i = 0; i < kBundleSize; ++i) as_one_of_all[i] *= sights.trust[i];
    Bundle<float> as_one_of_best{};
    for (int i = 0; i < nodes.count; ++i) {
      const float weight = panel_.rankings[bundle * kBundleSize + i].weightOf(entry);
      weights_[nodes.numbers[i]] = weight;
      as_one_of_best[i] = weight * sights.trust[i];
      is_among_best |= weight > 0;
    }
    const Float3Bundle levels = photo.broadLevelsAt(sights);
    broads_[bundle].all.add(levels, gains, as_one_of_all);
    broads_[bundle].best.add(levels, gains, as_one_of_best);
  }
  return is_among_best;
}

void ChartPainter::add(uint32_t entry, const PhotoView& photo, Float3 gains) {
  const PhotoView::ChartView view(photo, chart_);
  if (!addToNodes(entry, photo, view, gains)) return;
  for (size_t number = 0; number < tiles_.size(); ++number) {
    const TilePlace place = tile_places_[number];
    const std::array<float, 4> corners = cornersOf(place, weights_);
    if (corners[0] + corners[1] + corners[2] + corners[3] == 0) continue;
    if (number + 1 < tiles_.size()) prefetchAll<Tile>({&tiles_[number + 1], 1});
    Tile& tile = tiles_[number];
    Float3Bundle places;
    Bundle<float> shares;
#pragma GCC unroll 16
    for (int i = 0; i < kBundleSize; ++i) {
      const Int3 texel{place.left + i % kNodeSpacing, place.top + i / kNodeSpacing, 0};
      places.set(i, texel.as<float>() + Float3{0.5F, 0.5F, tile.heights[i]});
      shares[i] = mixCorners(corners, i);
    }
    Sights sights;
    if (!view.find(places, sights)) continue;
    for (int i = 0; i < kBundleSize; ++i) shares[i] *= sights.trust[i];
    tile.blends.add(levelsAt(photo.colors(), 1, sights), gains, shares);
  }
}

std::vector<Rgba> ChartPainter::blended(const Shoulder& shoulder) const {
  // Near an outline the broad colour holds some background, so there the best photos stay as they
  // are.
  std::vector<Float3> shifts(weights_.size());
  for (size_t bundle = 0; bundle < broads_.size(); ++bundle) {
    const auto& [all, best] = broads_[bundle];
    for (int i = 0; i < kBundleSize; ++i) {
      if (all.weights[i] == 0 || best.weights[i] == 0) continue;
      shifts[panel_.nodes[bundle].numbers[i]] =
          (all.meanAt(i) - best.meanAt(i)) * std::min(2 * best.weights[i], 1.0F);
    }
  }
  std::vector<Rgba> colors(texels_.size());
  for (size_t number = 0; number < tiles_.size(); ++number) {
    const Tile& tile = tiles_[number];
    const TilePlace place = tile_places_[number];
    const std::array<Float3, 4> corners = cornersOf(place, shifts);
    for (int i = 0; i < kBundleSize; ++i) {
      if (tile.blends.weights[i] == 0) continue;
      colors[(place.top + i / kNodeSpacing) * chart_.width + place.left + i % kNodeSpacing] =
          colorOf(shoulder(tile.blends.meanAt(i) + mixCorners(corners, i)));
    }
  }
  return colors;
}

void ChartPainter::paint(Rgba* first, size_t page_width, const Shoulder& shoulder) const {
  // A narrow gap between seen texels looks best in their colours, and a wide one in the volume's.
  constexpr int kNarrowTexels = 3;
  std::vector<Rgba> colors = blended(shoulder);
  bleed(colors, chart_.width, kNarrowTexels);
  for (size_t i = 0; i < colors.size(); ++i) {
    if (!isColor(colors[i])) colors[i] = texels_[i].color;
  }
  bleed(colors, chart_.width, INT32_MAX);
  for (int row = 0; row < chart_.height; ++row)
    std::copy_n(&colors[row * chart_.width], chart_.width, first + row * page_width);
}

std::pair<size_t, size_t> ChartPainter::seenTexels() const {
  size_t seen = 0;
  for (const Tile& tile : tiles_)
    seen += kBundleSize - std::ranges::count(tile.blends.weights, 0.0F);
  return {seen, texels_.size() - std::ranges::count(texels_, Texel::kEmpty, &Texel::triangle)};
}

}  // namespace tsdf
