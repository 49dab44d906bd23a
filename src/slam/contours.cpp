#include "slam/contours.h"

#include "base/spread.h"

namespace tsdf {
namespace {

/// A sensor leaves a shadow beside an outline, so the background is looked for this far off.
constexpr int kReach = 3;
/// The background lies at least this share of the depth behind.
constexpr float kLeastJump = 0.08F;

/// Whether the surface ends at a point, toward one side, before something farther. A surface that
/// only runs away steeply has its next point where its slope leads.
bool endsToward(const OrientedPoint* point, ptrdiff_t step) {
  const float depth_m = point->position_m.z;
  for (int apart = 1; apart <= kReach; ++apart) {
    const float next_m = point[apart * step].position_m.z;
    if (next_m == 0) continue;
    const float slope_m = std::fabs(depth_m - point[-step].position_m.z);
    return next_m - depth_m > kLeastJump * depth_m + 2 * static_cast<float>(apart) * slope_m;
  }
  return false;
}

/// The direction in the image from the surface around a point to what is not that surface.
Float3 outwardAt(const OrientedPoint* point, ptrdiff_t width) {
  const float depth_m = point->position_m.z;
  Float3 outward{};
  for (int down = -kReach; down <= kReach; ++down) {
    for (int right = -kReach; right <= kReach; ++right) {
      const bool is_other =
          std::fabs(point[down * width + right].position_m.z - depth_m) > kLeastJump * depth_m;
      if (is_other && right * right + down * down <= kReach * kReach + 1)
        outward = outward + Int3{right, down, 0}.as<float>();
    }
  }
  return outward;
}

}  // namespace

std::vector<OrientedPoint> contoursOf(const SlamFrame& image) {
  std::vector<const OrientedPoint*> found;
  const ptrdiff_t width = image.width;
  for (int row = kReach; row < image.height - kReach; ++row) {
    for (int column = kReach; column < width - kReach; ++column) {
      const OrientedPoint* point = &image.points[row * width + column];
      if (point->position_m.z > 0 && (endsToward(point, 1) || endsToward(point, -1) ||
                                      endsToward(point, width) || endsToward(point, -width)))
        found.push_back(point);
    }
  }
  std::vector<OrientedPoint> contours;
  for (const OrientedPoint* point : spreadEvenly(found, kSlam.contour_points)) {
    const Float3 outward = outwardAt(point, width);
    // A thin thing has no one outward direction. A straight contour gives a length of about 27.
    if (length(outward) < 15) continue;
    const Float3 across{outward.x * image.fx_fy_cx_cy[0], outward.y * image.fx_fy_cx_cy[1], 0};
    contours.emplace_back(*point).setNormal(
        {across.x, across.y, -dot(across, point->position_m) / point->position_m.z});
  }
  return contours;
}

}  // namespace tsdf
