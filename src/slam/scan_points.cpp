// Makes a SlamFrame of a scan.

#include "base/percentile.h"
#include "rules/scans/scan_normals.h"
#include "slam/slam_frame.h"
#include "volume/blocks/key_index.h"

namespace tsdf {
namespace {

/// The sums from which a plane is fitted to some points.
struct PointSums {
  double count = 0;
  Double3 sum{};
  Double3 squares{};
  /// The products yz, zx and xy.
  Double3 products{};
  /// The cells of half the size that they lie in.
  int parts = 0;

  static PointSums of(Double3 p) {
    return {1, p, {p.x * p.x, p.y * p.y, p.z * p.z}, {p.y * p.z, p.z * p.x, p.x * p.y}};
  }
  void operator+=(const PointSums& more) {
    *this = {count + more.count, sum + more.sum, squares + more.squares, products + more.products,
             parts + more.parts};
  }
  [[nodiscard]] Mat3<double> covariance() const {
    const PointSums mean = of(sum / count);
    const Double3 own = squares / count - mean.squares;
    const Double3 mixed = products / count - mean.products;
    return {{own.x, mixed.z, mixed.y}, {mixed.z, own.y, mixed.x}, {mixed.y, mixed.x, own.z}};
  }
};

/// The points' sums in cells of one size. Lengths are in the finest cells.
struct SumGrid {
  float side = 1;
  KeyIndex index{4096};
  std::vector<PointSums> sums;

  uint32_t add(Float3 place, const PointSums& more) {
    const uint32_t cell = index.insert(packKey(floorToInt(place / side)));
    if (cell == sums.size()) sums.emplace_back();
    sums[cell] += more;
    return cell;
  }
  /// The sums of the 2x2x2 cells that have the place nearest to their middle.
  [[nodiscard]] PointSums around(Float3 place) const {
    const Int3 first = floorToInt(place / side - Float3{0.5F, 0.5F, 0.5F});
    PointSums all;
    for (int corner = 0; corner < 8; ++corner) {
      const uint32_t cell = index.find(packKey(first + cornerOfCell(corner)));
      if (cell != KeyIndex::kAbsent) all += sums[cell];
    }
    return all;
  }
};

/// The normal from the smallest window that holds more than one ring, or zero if that is not flat.
Float3 normalAt(Float3 place, std::span<const SumGrid> grids, bool is_seen_from_origin) {
  constexpr double kLeastWidth = 0.15;
  constexpr double kMostThickness = 0.25;
  constexpr float kLeastCosine = 0.03F;
  constexpr float kGrazingCosine = 0.3F;
  // A plane crosses 16 of a window's parts, and two lines cross 8.
  constexpr int kFilledParts = 10;
  for (const SumGrid& grid : grids) {
    const PointSums window = grid.around(place);
    if (window.count < 5) continue;
    const Mat3<double> spread = window.covariance();
    const Mat3<double> minors = adjugate(spread);
    const double total = spread.x.x + spread.y.y + spread.z.z;
    // This is the middle eigenvalue, to within a factor of two.
    const double width = (minors.x.x + minors.y.y + minors.z.z) / total;
    if (!(width > kLeastWidth * kLeastWidth * grid.side * grid.side)) continue;
    const Float3 normal = thinnestDirection((minors * (1 / (width * total))).as<float>());
    if (dot(normal.as<double>(), spread * normal.as<double>()) > kMostThickness * width) return {};
    const float cosine = is_seen_from_origin ? std::fabs(dot(normal, normalized(place))) : 1;
    // One ring that runs round a corner is flat too, in a plane through the sensor. So are two
    // lines of returns on two walls, but a surface that faces the sensor would fill its window.
    const bool is_filled =
        window.parts >= kFilledParts || (window.parts == 0 && window.count >= kFilledParts);
    if (cosine > kLeastCosine && (is_filled || cosine < kGrazingCosine)) return normal;
  }
  return {};
}

}  // namespace

SlamFrame slamFrameOf(const ScanFrame& scan, std::span<const float> phases) {
  std::vector<double> sample_m;
  for (size_t i = 0; i < scan.count; i += 1 + scan.count / 2000)
    sample_m.push_back(length(scan.points_m[i].as<double>()));
  SlamFrame result;
  // A LiDAR's returns crowd near the sensor, so the median would say little of the scene.
  result.depth_m = sample_m.empty() ? 0 : percentileOf(sample_m, 0.75);
  if (!(result.depth_m > 1e-4 && result.depth_m < 1e6)) return {};

  const bool is_seen_from_origin = scan.viewing == Viewing::kFromOrigin;
  const auto cell_m = static_cast<float>(result.depth_m * kSlam.scan_cell);
  const double nearest = is_seen_from_origin ? kSlam.scan_blind / kSlam.scan_cell : 0;
  const double farthest = kSlam.scan.reach / kSlam.scan_cell;
  std::array<SumGrid, 4> grids;
  std::vector<float> cell_phases;
  for (size_t i = 0; i < scan.count; ++i) {
    const Float3 place = scan.points_m[i] / cell_m;
    const float range2 = dot(place, place);
    if (!(range2 >= nearest * nearest && range2 <= farthest * farthest)) continue;
    const uint32_t cell = grids[0].add(place, PointSums::of(place.as<double>()));
    cell_phases.resize(grids[0].sums.size());
    if (!phases.empty()) cell_phases[cell] += phases[i];
  }
  const auto mean_of = [](const PointSums& sums) { return (sums.sum / sums.count).as<float>(); };
  for (size_t level = 1; level < grids.size(); ++level) {
    grids[level].side = 2 * grids[level - 1].side;
    for (PointSums sums : grids[level - 1].sums) {
      sums.parts = 1;
      grids[level].add(mean_of(sums), sums);
    }
  }

  if (!phases.empty()) {
    result.first_phase = std::ranges::min(phases);
    result.last_phase = std::ranges::max(phases);
  }
  const float steps_per_phase =
      result.isSweep() ? 255 / (result.last_phase - result.first_phase) : 0;
  // The table of cells numbers the points in 16 bits.
  for (size_t i = 0; i < cell_phases.size(); i += 1 + cell_phases.size() / UINT16_MAX) {
    const PointSums& sums = grids[0].sums[i];
    const float phase = cell_phases[i] / static_cast<float>(sums.count) - result.first_phase;
    OrientedPoint& point = result.points.emplace_back();
    point.position_m = mean_of(sums) * cell_m;
    point.setFacingNormal(normalAt(mean_of(sums), grids, is_seen_from_origin));
    point.grey_or_phase =
        static_cast<uint8_t>(std::clamp(roundToInt(phase * steps_per_phase), 0, 255));
  }
  result.finish();
  return result;
}

}  // namespace tsdf
