#pragma once

#include "texture/charts.h"

namespace tsdf {

/// What a texel of a chart shows. Those just beside a triangle count too, since filtering reads
/// them.
struct Texel {
  static constexpr uint32_t kEmpty = UINT32_MAX;

  uint32_t triangle = kEmpty;
  /// The surface's height, in texels.
  float height = 0;
  /// The mix of the vertices' colours.
  Rgba color = 0;
};

/// The chart's texels, by rows.
std::vector<Texel> texelsOf(const Chart& chart, const Mesh& mesh);

/// A point of the surface at which photos are ranked, and their exposures compared. A chart has one
/// for every kNodeSpacing texels each way, from its first texel to beyond its last.
struct Node {
  /// Both are in the chart's axes. The normal is zero if there is no surface nearby.
  Float3 place{};
  Float3 normal{};
};

constexpr int kNodeSpacing = 4;

constexpr int nodesAlong(int texels) { return (texels - 1) / kNodeSpacing + 2; }

/// The chart's nodes, by rows. One that is beside the surface moves to the nearest texel on it.
std::vector<Node> nodesOf(const Chart& chart, const Mesh& mesh);

}  // namespace tsdf
