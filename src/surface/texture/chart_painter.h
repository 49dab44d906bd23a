#pragma once

#include "surface/texture/canvas.h"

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
  void paint(Rgba* first, size_t page_width, const Shoulder& shoulder) const;
  /// The counts of texels that a photo showed, and of all that are on the surface.
  [[nodiscard]] std::pair<size_t, size_t> seenTexels() const;

 private:
  /// Weighted sums of colours.
  struct Blends {
    Float3Bundle sums;
    Bundle<float> weights{};

    void add(const Float3Bundle& levels, Float3 gains, const Bundle<float>& shares);
    [[nodiscard]] Float3 meanAt(int i) const { return sums.at(i) / weights[i]; }
  };

  /// The broad colours at a bundle of nodes, in all photos and in their best ones.
  struct Broads {
    Blends all;
    Blends best;
  };

  /// The texels between four nodes, by rows.
  struct Tile {
    /// A texel that is not on the surface has kNoHeight.
    Bundle<float> heights;
    Blends blends;
  };
  /// A tile's first texel.
  struct TilePlace {
    int left;
    int top;
  };
  static_assert(kNodeSpacing * kNodeSpacing == kBundleSize);

  /// Adds the photo's broad colours, and sets weights_. Returns whether any is above 0.
  bool addToNodes(uint32_t entry, const PhotoView& photo, const PhotoView::ChartView& view,
                  Float3 gains);
  /// The values that the four nodes around a tile have.
  template <typename Value>
  [[nodiscard]] std::array<Value, 4> cornersOf(TilePlace tile,
                                               const std::vector<Value>& of_nodes) const;
  [[nodiscard]] std::vector<Rgba> blended(const Shoulder& shoulder) const;

  const Chart& chart_;
  const Canvas::Panel& panel_;
  std::vector<Texel> texels_;
  /// Only the tiles that hold some of the surface are here.
  std::vector<Tile> tiles_;
  /// These lie apart from the tiles, most of which a photo leaves untouched.
  std::vector<TilePlace> tile_places_;
  std::vector<Broads> broads_;
  /// The current photo's weight at each node, by its number.
  std::vector<float> weights_;
};

}  // namespace tsdf
