#pragma once

#include "texture/canvas.h"

namespace tsdf {

/// Blends photos into the texels of one chart, in two bands. Detail comes from the best photos of
/// each place. The broad colour is the mean of all that show it, so no one exposure leaves a patch.
class ChartPainter {
 public:
  /// The chart and its panel must outlive the painter.
  ChartPainter(const Chart& chart, const Canvas::Panel& panel, const Mesh& mesh);
  static size_t bytesFor(const Chart& chart);

  /// The order of the photos decides the last bits.
  void add(uint32_t entry, const PhotoView& photo, Float3 gains);

  /// Fills the chart's whole rectangle, which starts at `first` on a page of that width.
  void paint(Rgba* first, size_t page_width) const;
  /// The counts of texels that a photo showed, and of all that are on the surface.
  [[nodiscard]] std::pair<size_t, size_t> seenTexels() const;

 private:
  struct Blend {
    Float3 sum{};
    float weight = 0;

    void add(Float3 levels, float share) {
      sum = sum + levels * share;
      weight += share;
    }
  };

  /// The broad colour at a node, in all photos and in its best ones.
  struct Broad {
    Blend all;
    Blend best;
  };

  /// Calls `visit(texel, x, y, shares)` for each texel on the surface whose first node is `node`.
  /// The shares are those of the nodes at the four corners.
  template <typename Visit>
  void forEachTexelAfter(int node, const Visit& visit) const;
  [[nodiscard]] std::array<int, 4> cornersAfter(int node) const {
    return {node, node + 1, node + node_columns_, node + node_columns_ + 1};
  }
  [[nodiscard]] std::vector<Rgba> blended() const;

  const Chart& chart_;
  const Canvas::Panel& panel_;
  int node_columns_;
  std::vector<Texel> texels_;
  std::vector<Blend> blends_;
  std::vector<Broad> broads_;
  /// The current photo's weight at each node.
  std::vector<float> weights_;
};

}  // namespace tsdf
