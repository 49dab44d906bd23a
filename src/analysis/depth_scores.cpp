#include "analysis/depth_scores.h"

#include <algorithm>
#include <cmath>

#include "volume/frames/settings.h"

namespace tsdf {
namespace {

/// The lengths count in thresholds, and the comments give them for one of 2 cm.
constexpr struct {
  /// Neighbouring pixels err together, so about this many along the longer side are enough.
  int grid_side = 160;
  /// A surface 10 cm before a reading is no noise: the ray went through it.
  double floater_lead = 5;
  /// A small thing, such as a mug, is within 1.5 m, stands 3 cm before what is to its left and
  /// right, and is narrower than twice so many cells of the grid.
  double small_depth = 75;
  double small_lead = 1.5;
  int small_radius_cells = 10;
} kDepthScore;

/// The depths of every `stride`th pixel by rows, with 0 for no reading.
std::vector<float> readingsOnGrid(const DepthFrame& frame, int stride) {
  const DepthView view = readingsOf(frame);
  std::vector<float> depths_m;
  for (int row = 0; row < frame.height; row += stride) {
    for (int column = 0; column < frame.width; column += stride) {
      const float raw = rawAt(view, row * frame.width + column);
      depths_m.push_back(isReading(view, raw) ? static_cast<float>(raw / frame.units_per_m) : 0);
    }
  }
  return depths_m;
}

/// The depth at which each ray first meets the mesh, from either side, or infinity.
std::vector<double> depthsOfMesh(const Rasterizer& mesh, const Viewpoint& view) {
  std::vector<double> depths_m(static_cast<size_t>(view.width) * view.height, INFINITY);
  mesh.draw(view, [&](const Fragment& fragment) {
    depths_m[fragment.pixel] = std::min(depths_m[fragment.pixel], fragment.depth_m);
  });
  return depths_m;
}

/// The morphological closing of each row, which puts the background in place of narrow things.
std::vector<float> backgroundOf(const std::vector<float>& depths_m, int width) {
  const auto filtered = [width](const std::vector<float>& from, const auto& choose) {
    constexpr int kRadius = kDepthScore.small_radius_cells;
    std::vector<float> to(from.size());
    for (size_t start = 0; start < from.size(); start += width) {
      const float* row = &from[start];
      for (int x = 0; x < width; ++x) {
        to[start + x] =
            *choose(row + std::max(x - kRadius, 0), row + std::min(x + kRadius + 1, width));
      }
    }
    return to;
  };
  return filtered(filtered(depths_m, std::ranges::max_element), std::ranges::min_element);
}

}  // namespace

void DepthTally::operator+=(const DepthTally& more) {
  readings += more.readings;
  within += more.within;
  floaters += more.floaters;
  on_small += more.on_small;
  within_on_small += more.within_on_small;
  errors_m.insert(errors_m.end(), more.errors_m.begin(), more.errors_m.end());
}

DepthTally tallyDepth(const Rasterizer& mesh, const DepthFrame& frame, double threshold_m,
                      const VolumeSettings& fused, const std::optional<ObjectSpace>& object) {
  const int side = std::max(frame.width, frame.height);
  const int stride = std::max((side + kDepthScore.grid_side / 2) / kDepthScore.grid_side, 1);
  const auto& [fx, fy, cx, cy] = frame.intrinsics;
  const Viewpoint grid{(frame.width + stride - 1) / stride,
                       (frame.height + stride - 1) / stride,
                       {fx / stride, fy / stride, cx / stride, cy / stride},
                       frame.world_from_camera};
  const std::vector<float> readings_m = readingsOnGrid(frame, stride);
  const std::vector<float> background_m = backgroundOf(readings_m, grid.width);
  const std::vector<double> mesh_m = depthsOfMesh(mesh, grid);

  DepthTally tally;
  for (size_t i = 0; i < readings_m.size(); ++i) {
    const int row = static_cast<int>(i) / grid.width;
    const int column = static_cast<int>(i) % grid.width;
    const Double3 reading_m =
        grid.world_from_camera * (rayOf(grid.intrinsics, column, row) * double{readings_m[i]});
    if (readings_m[i] == 0 || !isInRegion(reading_m, fused)) continue;
    const double lead_m = readings_m[i] - mesh_m[i];
    if (object && lead_m < threshold_m && !object->holds(reading_m)) continue;
    const bool is_within = std::fabs(lead_m) < threshold_m;
    const bool is_small = readings_m[i] < kDepthScore.small_depth * threshold_m &&
                          background_m[i] - readings_m[i] > kDepthScore.small_lead * threshold_m;
    ++tally.readings;
    tally.within += is_within ? 1 : 0;
    tally.floaters += lead_m > kDepthScore.floater_lead * threshold_m ? 1 : 0;
    tally.on_small += is_small ? 1 : 0;
    tally.within_on_small += is_small && is_within ? 1 : 0;
    if (std::isfinite(lead_m)) tally.errors_m.push_back(static_cast<float>(std::fabs(lead_m)));
  }
  return tally;
}

}  // namespace tsdf
