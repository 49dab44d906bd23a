#include "surface/texture/charts.h"

#include "base/parallel.h"
#include "surface/editing/edge_index.h"
#include "volume/blocks/summary.h"

namespace tsdf {
namespace {

/// Larger charts pack worse, and share out badly among threads.
constexpr int kChartReachTexels = 192;
/// A texel is then stretched by at most a half.
constexpr double kLeastChartCosine = 0.66;

Mat3<double> axesAround(Double3 normal) {
  const Double3 x =
      normalized(cross(unitVector<double>(std::fabs(normal.z) < 0.7 ? 2 : 0), normal));
  return {x, cross(x, normal), normal};
}

/// The heights of a growing chart on a coarse grid. A surface that winds over itself, as stairs do,
/// comes back to a cell at another height.
class HeightMap {
 public:
  /// Takes a triangle, in the chart's texels from its seed, unless it would lie over another.
  bool tryAdd(const std::array<Float3, 3>& corners, uint32_t chart) {
    const auto& [a, b, c] = corners;
    const float longest = std::max({length(b - a), length(c - b), length(a - c)});
    const int steps = 1 + static_cast<int>(longest / kCellTexels);
    shares_.resize(steps + 1);
    for (int i = 0; i <= steps; ++i) shares_[i] = static_cast<float>(i) / static_cast<float>(steps);
    claims_.resize(static_cast<size_t>(steps + 1) * (steps + 2) / 2);
    auto claim = claims_.begin();
    for (int i = 0; i <= steps; ++i) {
      for (int j = 0; i + j <= steps; ++j) {
        const Float3 place = a * shares_[steps - i - j] + b * shares_[i] + c * shares_[j];
        Cell& cell = cellAt(place);
        if (cell.chart == chart && std::fabs(cell.height - place.z) > 3 * kCellTexels) return false;
        *claim++ = {&cell, place.z};
      }
    }
    for (const auto& [cell, height] : claims_) *cell = {chart, height};
    return true;
  }

 private:
  static constexpr int kCellTexels = 4;
  static constexpr int kSide = 2 * kChartReachTexels / kCellTexels + 1;

  struct Cell {
    uint32_t chart = UINT32_MAX;
    float height = 0;
  };

  Cell& cellAt(Float3 place) {
    const Int3 cell = floorToInt(place / kCellTexels) + Int3{kSide / 2, kSide / 2, 0};
    return cells_[cell.y * kSide + cell.x];
  }

  std::vector<Cell> cells_ = std::vector<Cell>(size_t{kSide} * kSide);
  std::vector<float> shares_;
  /// The cells under a triangle, and its heights there.
  std::vector<std::pair<Cell*, float>> claims_;
};

/// Grows charts from the largest triangles outward.
class ChartGrower {
 public:
  ChartGrower(const Mesh& mesh, double texel_m)
      : mesh_(mesh), texel_m_(texel_m), edges_(mesh), is_taken_(mesh.triangles.size()) {}

  std::vector<Chart> run() {
    std::vector<std::pair<float, uint32_t>> seeds(mesh_.triangles.size());
    parallelFor(seeds.size(), 4096, [&](size_t i) {
      seeds[i] = {-static_cast<float>(length(facingOf(mesh_, mesh_.triangles[i]))), i};
    });
    std::ranges::sort(seeds);
    for (const auto& [size, seed] : seeds) {
      if (!is_taken_[seed]) grow(seed);
    }
    return std::move(charts_);
  }

 private:
  void grow(uint32_t seed) {
    const Triangle& first = mesh_.triangles[seed];
    const Double3 own = normalized(facingOf(mesh_, first));
    Double3 normal = steadyNormalOf(mesh_, first, texel_m_);
    if (dot(normal, own) < 0.3) normal = length(own) > 0 ? own : Double3{0, 0, 1};
    const auto [a, b, c] = cornersM(mesh_, first);
    Chart& chart = charts_.emplace_back(Chart{.triangles = {seed},
                                              .axes = axesAround(normal),
                                              .origin_m = (a + b + c) / 3,
                                              .texel_m = texel_m_});
    is_taken_[seed] = true;
    if (!fits(chart, first)) return;
    for (size_t next = 0; next < chart.triangles.size(); ++next) {
      for (uint32_t side = 0; side < 3; ++side) {
        const uint32_t twin = edges_.twinOf(3 * chart.triangles[next] + side);
        if (twin == kNoEdge || is_taken_[twin / 3] || !fits(chart, mesh_.triangles[twin / 3]))
          continue;
        is_taken_[twin / 3] = true;
        chart.triangles.push_back(twin / 3);
      }
    }
  }

  bool fits(const Chart& chart, const Triangle& triangle) {
    const double cosine = dot(normalized(facingOf(mesh_, triangle)), chart.axes.z);
    if (cosine < 0.1 ||
        (cosine < kLeastChartCosine &&
         dot(steadyNormalOf(mesh_, triangle, texel_m_), chart.axes.z) < kLeastChartCosine))
      return false;
    const auto [a, b, c] = cornersM(mesh_, triangle);
    const std::array corners{chart.placeOf(a), chart.placeOf(b), chart.placeOf(c)};
    const auto is_in_reach = [](Float3 place) {
      return maxMagnitude(place) < kChartReachTexels - 1;
    };
    return std::ranges::all_of(corners, is_in_reach) &&
           heights_.tryAdd(corners, static_cast<uint32_t>(charts_.size()));
  }

  const Mesh& mesh_;
  double texel_m_;
  EdgeIndex edges_;
  std::vector<bool> is_taken_;
  HeightMap heights_;
  std::vector<Chart> charts_;
};

/// Turns the chart so that it takes the least rectangle, which lies on its long side.
void fitRectangle(const Mesh& mesh, int most_side, Chart& chart) {
  constexpr int kTurns = 16;
  const Mat3<double> unturned = chart.axes;
  Bounds best;
  double best_m2 = Bounds::kFar;
  for (int turn = 0; turn < kTurns; ++turn) {
    const Mat3<double> axes =
        Quaternion{kTurns / 2.0, {0, 0, turn - kTurns / 2.0}}.rotation() * unturned;
    Bounds bounds;
    for (const uint32_t triangle : chart.triangles) {
      for (const Double3& corner_m : cornersM(mesh, mesh.triangles[triangle]))
        bounds.take(axes * (corner_m - chart.origin_m));
    }
    const Double3 size_m = bounds.widened(Chart::kPadding * chart.texel_m).size();
    const double cost_m2 = size_m.x * size_m.y * (size_m.y > size_m.x ? 1.2 : 1);
    if (cost_m2 >= best_m2) continue;
    best_m2 = cost_m2;
    best = bounds;
    chart.axes = axes;
  }
  const Double3 size_m = best.size();
  const int padding = 2 * Chart::kPadding;
  chart.texel_m = std::max(chart.texel_m, std::max(size_m.x, size_m.y) / (most_side - padding - 1));
  chart.width = static_cast<int>(size_m.x / chart.texel_m) + 1 + padding;
  chart.height = static_cast<int>(size_m.y / chart.texel_m) + 1 + padding;
  const Mat3<double> to_world = chart.axes.transposed();
  chart.ball = {chart.origin_m + to_world * best.centre(), length(size_m) / 2 + chart.texel_m};
  chart.origin_m = chart.ball.centre_m -
                   to_world * Int3{chart.width, chart.height, 0}.as<double>() * (chart.texel_m / 2);
}

}  // namespace

Double3 steadyNormalOf(const Mesh& mesh, const Triangle& triangle, double texel_m) {
  constexpr double kSmallTexels = 40;
  const Double3 facing = facingOf(mesh, triangle);
  if (length(facing) > 2 * kSmallTexels * texel_m * texel_m) return normalized(facing);
  Double3 sum{};
  for (const uint32_t vertex : triangle.vertices)
    sum = sum + mesh.vertices[vertex].normal.as<double>();
  return normalized(sum);
}

std::vector<Chart> cutIntoCharts(const Mesh& mesh, double texel_m, int most_side) {
  std::vector<Chart> charts = ChartGrower(mesh, texel_m).run();
  parallelFor(charts.size(), [&](size_t i) { fitRectangle(mesh, most_side, charts[i]); });
  return charts;
}

}  // namespace tsdf
