#include "surface/texture/chart_texels.h"

#include "rules/shading.h"

namespace tsdf {
namespace {

/// Bilinear filtering reads texels up to about this far from a triangle.
constexpr float kFilterReach = 1.0F;

/// `gaps` has the distance from each texel to the triangle that it shows so far.
void drawIntoChart(const Chart& chart, const Mesh& mesh, uint32_t number,
                   std::vector<Texel>& texels, std::vector<float>& gaps) {
  const Triangle& triangle = mesh.triangles[number];
  const auto [a_m, b_m, c_m] = cornersM(mesh, triangle);
  const std::array corners{chart.placeOf(a_m), chart.placeOf(b_m), chart.placeOf(c_m)};
  const auto flat = [&](int i) { return Float3{corners[i].x, corners[i].y, 0}; };
  const auto color = [&](int i) { return levelsOf(mesh.vertices[triangle.vertices[i]].color); };
  const std::array levels{color(0), color(1), color(2)};
  const float turn = cross(flat(1) - flat(0), flat(2) - flat(0)).z < 0 ? -1.0F : 1.0F;
  const Float3 inverse_sides{1 / (length(flat(2) - flat(1)) + 1e-9F),
                             1 / (length(flat(0) - flat(2)) + 1e-9F),
                             1 / (length(flat(1) - flat(0)) + 1e-9F)};
  constexpr Float3 kMargin{kFilterReach - 0.5F, kFilterReach - 0.5F, 0};
  const Int3 first = floorToInt(lesserEach(lesserEach(flat(0), flat(1)), flat(2)) - kMargin);
  const Int3 last = floorToInt(greaterEach(greaterEach(flat(0), flat(1)), flat(2)) + kMargin);
  for (int y = first.y; y <= last.y; ++y) {
    for (int x = first.x; x <= last.x; ++x) {
      const Float3 centre = Int3{x, y, 0}.as<float>() + Float3{0.5F, 0.5F, 0};
      const auto area = [&](int i, int j) {
        return turn * cross(flat(i) - centre, flat(j) - centre).z;
      };
      const Float3 areas{area(1, 2), area(2, 0), area(0, 1)};
      const float gap = -std::min(
          {areas.x * inverse_sides.x, areas.y * inverse_sides.y, areas.z * inverse_sides.z});
      const int at = y * chart.width + x;
      if (gap >= gaps[at]) continue;
      gaps[at] = gap;
      Float3 shares = greaterEach(areas, {1e-9F, 1e-9F, 1e-9F});
      shares = shares / (shares.x + shares.y + shares.z);
      texels[at] = {number, dot(shares, Float3{corners[0].z, corners[1].z, corners[2].z}),
                    colorOf(levels[0] * shares.x + levels[1] * shares.y + levels[2] * shares.z)};
    }
  }
}

/// The nearest texel to (x, y) that shows a triangle and takes a share of a node there, or -1.
int nearestShown(const Chart& chart, const std::vector<Texel>& texels, int x, int y) {
  const auto is_shown = [&](int column, int row) {
    return column >= 0 && row >= 0 && column < chart.width && row < chart.height &&
           texels[row * chart.width + column].triangle != Texel::kEmpty;
  };
  if (is_shown(x, y)) return y * chart.width + x;
  std::pair<int, int> nearest{INT32_MAX, -1};
  for (int down = 1 - kNodeSpacing; down < kNodeSpacing; ++down) {
    for (int right = 1 - kNodeSpacing; right < kNodeSpacing; ++right) {
      if (is_shown(x + right, y + down))
        nearest =
            std::min(nearest, {right * right + down * down, (y + down) * chart.width + x + right});
    }
  }
  return nearest.second;
}

}  // namespace

std::vector<Texel> texelsOf(const Chart& chart, const Mesh& mesh) {
  std::vector<Texel> texels(chart.texels());
  std::vector<float> gaps(texels.size(), kFilterReach);
  for (const uint32_t triangle : chart.triangles)
    drawIntoChart(chart, mesh, triangle, texels, gaps);
  return texels;
}

void addNode(const Node& node, std::vector<NodeBundle>& bundles) {
  if (bundles.empty() || bundles.back().count == kBundleSize)
    bundles.emplace_back().places.z.fill(kNoHeight);
  NodeBundle& bundle = bundles.back();
  bundle.numbers[bundle.count] = node.number;
  bundle.places.set(bundle.count, node.place);
  bundle.normals.set(bundle.count++, node.normal);
}

std::vector<NodeBundle> nodesOf(const Chart& chart, const Mesh& mesh) {
  const std::vector<Texel> texels = texelsOf(chart, mesh);
  const int columns = nodesAlong(chart.width);
  std::vector<NodeBundle> nodes;
  for (int i = 0; i < columns * nodesAlong(chart.height); ++i) {
    const int at =
        nearestShown(chart, texels, i % columns * kNodeSpacing, i / columns * kNodeSpacing);
    if (at < 0) continue;
    const Double3 normal = steadyNormalOf(mesh, mesh.triangles[texels[at].triangle], chart.texel_m);
    const Float3 place = Int3{at % chart.width, at / chart.width, 0}.as<float>() +
                         Float3{0.5F, 0.5F, texels[at].height};
    if (!(normal == Double3{})) addNode({i, place, (chart.axes * normal).as<float>()}, nodes);
  }
  nodes.shrink_to_fit();
  return nodes;
}

}  // namespace tsdf
