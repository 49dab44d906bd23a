#pragma once

#include <limits>

#include "surface/texture/charts.h"
#include "surface/texture/sights.h"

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
  /// Nodes are counted by rows.
  int number;
  /// Both are in the chart's axes.
  Float3 place;
  Float3 normal;
};

/// The height of a place that no photo shows.
constexpr float kNoHeight = std::numeric_limits<float>::quiet_NaN();

/// Up to kBundleSize nodes. The places after the last have kNoHeight.
struct NodeBundle {
  int count = 0;
  Bundle<int> numbers{};
  Float3Bundle places;
  Float3Bundle normals;

  [[nodiscard]] Node at(int i) const { return {numbers[i], places.at(i), normals.at(i)}; }
};

void addNode(const Node& node, std::vector<NodeBundle>& bundles);

constexpr int kNodeSpacing = 4;

constexpr int nodesAlong(int texels) { return (texels - 1) / kNodeSpacing + 2; }
inline size_t nodeCount(const Chart& chart) {
  return size_t{1} * nodesAlong(chart.width) * nodesAlong(chart.height);
}

/// The chart's nodes that are near its surface. One beside it moves to the nearest texel on it.
std::vector<NodeBundle> nodesOf(const Chart& chart, const Mesh& mesh);

}  // namespace tsdf
