#pragma once

#include "surface/texture/photo_set.h"

namespace tsdf {

/// The charts of a mesh, with the photos that show each of their nodes best.
class Canvas {
 public:
  /// More photos average out more noise, and blur more.
  static constexpr size_t kBestPhotos = 9;

  /// The best photos of a node, and the runner-up, from the best down.
  struct Ranking {
    std::array<float, kBestPhotos + 1> scores{};
    std::array<uint32_t, kBestPhotos + 1> entries{};

    void offer(uint32_t entry, float score);
    /// A weight falls to 0 as its photo drops out of the best, so that no seam shows there (Buehler
    /// et al. 2001).
    [[nodiscard]] float weightOf(uint32_t entry) const;
  };

  struct Panel {
    std::vector<NodeBundle> nodes;
    /// There are kBundleSize for each bundle.
    std::vector<Ranking> rankings;
    /// The photos that show any of its nodes, in order.
    std::vector<uint32_t> entries;
  };

  /// The charts must outlive the canvas.
  Canvas(std::span<const Chart> all_charts, const Mesh& mesh);
  static size_t bytesFor(std::span<const Chart> charts);

  /// Offers these photos to every node.
  void rank(std::span<const PhotoSet::Open* const> photos, const PhotoSet& photo_set);

  std::span<const Chart> charts;
  /// One for each chart.
  std::vector<Panel> panels;
};

}  // namespace tsdf
