#include "surface/object/view_coverage.h"

#include <algorithm>

#include "base/parallel.h"

namespace tsdf {
namespace {

struct CoverageRule {
  static constexpr size_t kMostViews = 48;
  static constexpr size_t kMostVertices = 100000;
  /// The middle is a disc across this share of the image's shorter side. It is cut into so many
  /// cells each way, and the nearest vertex of each cell is a hit.
  static constexpr double kMiddleShare = 0.6;
  static constexpr int kCells = 13;
  /// A cloud does not tell its field of view. This is that of most depth cameras.
  static constexpr double kUsualSlope = 0.5;
};

}  // namespace

ViewCoverage::ViewCoverage(const Mesh& mesh, const Ledger& ledger) {
  const size_t stride = 1 + ledger.size() / (CoverageRule::kMostViews + 1);
  size_t passed = 0;
  for (const auto& [frame, entry] : ledger) {
    if (passed++ % stride != 0) continue;
    const auto slope = [is_scan = frame.kind == FrameKind::kScan](double pixels, double focal) {
      return is_scan ? CoverageRule::kUsualSlope : pixels / (2 * std::fabs(focal));
    };
    views_.push_back({frame.pose().inverse(), slope(frame.width, frame.intrinsics[0]),
                      slope(frame.height, frame.intrinsics[1])});
  }
  central_hits_.resize(views_.size());
  parallelFor(views_.size(), [&](size_t i) { central_hits_[i] = centralHitsOf(views_[i], mesh); });
}

std::vector<ViewCoverage::Hit> ViewCoverage::centralHitsOf(const View& view, const Mesh& mesh) {
  constexpr int kCells = CoverageRule::kCells;
  const double middle_slope = CoverageRule::kMiddleShare * std::min(view.slope_x, view.slope_y);
  std::vector<Hit> hits(size_t{kCells} * kCells);
  std::vector<double> depths_m(hits.size(), INFINITY);
  const size_t stride = 1 + mesh.vertices.size() / CoverageRule::kMostVertices;
  for (size_t i = 0; i < mesh.vertices.size(); i += stride) {
    const Double3 point_m = view.camera_from_world * mesh.vertices[i].position_m;
    const double x = point_m.x / (point_m.z * middle_slope);
    const double y = point_m.y / (point_m.z * middle_slope);
    const double closeness = 1 - (x * x + y * y);
    if (!(point_m.z > 0 && closeness > 1e-9)) continue;
    const int cell =
        static_cast<int>((y + 1) / 2 * kCells) * kCells + static_cast<int>((x + 1) / 2 * kCells);
    if (point_m.z >= depths_m[cell]) continue;
    depths_m[cell] = point_m.z;
    hits[cell] = {static_cast<uint32_t>(i), closeness * closeness * closeness * closeness};
  }
  std::erase_if(hits, [](const Hit& hit) { return hit.weight == 0; });
  return hits;
}

double ViewCoverage::shareInView(Double3 point_m) const {
  const auto count = std::ranges::count_if(views_, [&](const View& view) {
    const auto [x, y, z] = view.camera_from_world * point_m;
    return std::fabs(x) < view.slope_x * z && std::fabs(y) < view.slope_y * z;
  });
  return static_cast<double>(count) / static_cast<double>(std::max<size_t>(views_.size(), 1));
}

}  // namespace tsdf
