#include "texture/chart_painter.h"

#include <utility>

namespace tsdf {
namespace {

Float3 timesEach(Float3 a, Float3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }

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

ChartPainter::ChartPainter(const Chart& chart, const Canvas::Panel& panel, const Mesh& mesh)
    : chart_(chart),
      panel_(panel),
      node_columns_(nodesAlong(chart.width)),
      texels_(texelsOf(chart, mesh)),
      blends_(texels_.size()),
      broads_(panel.nodes.size()),
      weights_(panel.nodes.size()) {}

size_t ChartPainter::bytesFor(const Chart& chart) {
  return sizeof(ChartPainter) + chart.texels() * (sizeof(Texel) + sizeof(Blend)) +
         (sizeof(Broad) + sizeof(float)) * nodesAlong(chart.width) * nodesAlong(chart.height);
}

template <typename Visit>
void ChartPainter::forEachTexelAfter(int node, const Visit& visit) const {
  const int left = node % node_columns_ * kNodeSpacing;
  const int top = node / node_columns_ * kNodeSpacing;
  for (int y = top; y < std::min(top + kNodeSpacing, chart_.height); ++y) {
    for (int x = left; x < std::min(left + kNodeSpacing, chart_.width); ++x) {
      const int texel = y * chart_.width + x;
      if (texels_[texel].triangle == Texel::kEmpty) continue;
      const float right = static_cast<float>(x - left) / kNodeSpacing;
      const float down = static_cast<float>(y - top) / kNodeSpacing;
      visit(texel, x, y,
            std::array{(1 - right) * (1 - down), right * (1 - down), (1 - right) * down,
                       right * down});
    }
  }
}

void ChartPainter::add(uint32_t entry, const PhotoView& photo, Float3 gains) {
  const PhotoView::ChartView view(photo, chart_);
  for (size_t i = 0; i < weights_.size(); ++i) {
    if (panel_.nodes[i].normal == Float3{}) continue;
    weights_[i] = panel_.rankings[i].weightOf(entry);
    const PhotoView::Sight sight = view.sightOf(panel_.nodes[i].place);
    if (sight.trust == 0) continue;
    const Float3 levels = timesEach(photo.broadLevelsAt(sight), gains);
    broads_[i].all.add(levels, sight.trust * photo.centralityOf(sight));
    broads_[i].best.add(levels, sight.trust * weights_[i]);
  }
  for (int node = 0; node + node_columns_ + 1 < std::ssize(weights_); ++node) {
    const auto [a, b, c, d] = cornersAfter(node);
    const std::array corners{weights_[a], weights_[b], weights_[c], weights_[d]};
    if (corners == std::array<float, 4>{}) continue;
    forEachTexelAfter(node, [&](int texel, int x, int y, const std::array<float, 4>& shares) {
      const PhotoView::Sight sight =
          view.sightOf(Int3{x, y, 0}.as<float>() + Float3{0.5F, 0.5F, texels_[texel].height});
      const float weight = sight.trust * (corners[0] * shares[0] + corners[1] * shares[1] +
                                          corners[2] * shares[2] + corners[3] * shares[3]);
      if (weight > 0)
        blends_[texel].add(timesEach(levelsAt(photo.colors(), sight.x, sight.y), gains), weight);
    });
  }
}

std::vector<Rgba> ChartPainter::blended() const {
  // Near an outline the broad colour holds some background, so there the best photos stay as they
  // are.
  std::vector<Float3> shifts(broads_.size());
  for (size_t i = 0; i < shifts.size(); ++i) {
    const auto& [all, best] = broads_[i];
    if (all.weight > 0 && best.weight > 0)
      shifts[i] = (all.sum / all.weight - best.sum / best.weight) * std::min(2 * best.weight, 1.0F);
  }
  std::vector<Rgba> colors(texels_.size());
  for (int node = 0; node + node_columns_ + 1 < std::ssize(shifts); ++node) {
    const std::array<int, 4> corners = cornersAfter(node);
    forEachTexelAfter(node, [&](int texel, int, int, const std::array<float, 4>& shares) {
      if (blends_[texel].weight == 0) return;
      Float3 levels = blends_[texel].sum / blends_[texel].weight;
      for (int i = 0; i < 4; ++i) levels = levels + shifts[corners[i]] * shares[i];
      colors[texel] = colorOf(levels);
    });
  }
  return colors;
}

void ChartPainter::paint(Rgba* first, size_t page_width) const {
  // A narrow gap between seen texels looks best in their colours, and a wide one in the volume's.
  constexpr int kNarrowTexels = 3;
  std::vector<Rgba> colors = blended();
  bleed(colors, chart_.width, kNarrowTexels);
  for (size_t i = 0; i < colors.size(); ++i) {
    if (!isColor(colors[i])) colors[i] = texels_[i].color;
  }
  bleed(colors, chart_.width, INT32_MAX);
  for (int row = 0; row < chart_.height; ++row)
    std::copy_n(&colors[row * chart_.width], chart_.width, first + row * page_width);
}

std::pair<size_t, size_t> ChartPainter::seenTexels() const {
  return {blends_.size() - std::ranges::count(blends_, 0.0F, &Blend::weight),
          texels_.size() - std::ranges::count(texels_, Texel::kEmpty, &Texel::triangle)};
}

}  // namespace tsdf
