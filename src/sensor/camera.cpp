#include "sensor/camera.h"

#include <algorithm>

#include "base/text.h"
#include "base/trigonometry.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

/// 1 + terms[0] x + terms[1] x^2 + ...
double polynomial(std::span<const double> terms, double x) {
  double sum = 0;
  for (size_t i = terms.size(); i-- > 0;) sum = (sum + terms[i]) * x;
  return 1 + sum;
}

}  // namespace

Lens Lens::of(std::span<const double> terms, bool fisheye, const std::string& where) {
  if (terms.size() > (fisheye ? 4U : 8U) ||
      !std::ranges::all_of(terms, [](double term) { return std::isfinite(term); })) {
    throw InputError(concat(where, ": these are not a lens's distortion. Give finite numbers: ",
                            fisheye ? "k1,k2,k3,k4." : "k1,k2,p1,p2 and at most k3,k4,k5,k6."));
  }
  std::array<double, 8> k{};
  std::ranges::copy(terms, k.begin());
  if (fisheye) return {true, {k[0], k[1], k[2], k[3]}, {}, {}};
  return {false, {k[0], k[1], k[4], 0}, {k[5], k[6], k[7]}, {k[2], k[3]}};
}

Camera Camera::resized(int new_width, int new_height) const {
  if (new_width == width && new_height == height) return *this;
  const double across = static_cast<double>(new_width) / width;
  const double down = static_cast<double>(new_height) / height;
  const auto& [fx, fy, cx, cy] = intrinsics;
  return {fromCornerOrigin({fx * across, fy * down, (cx + 0.5) * across, (cy + 0.5) * down}),
          new_width, new_height, lens, resizable};
}

bool Camera::hasShape(int other_width, int other_height) const {
  const double expected_height = static_cast<double>(other_width) * height / width;
  return std::fabs(other_height - expected_height) <= 1 + 0.01 * expected_height;
}

Projector::Projector(const Camera& camera) : camera_(camera) {
  // Find the radius at which the distortion turns back, up to 88 degrees from the axis.
  double radius = 0.01;
  double reached = 0;
  while (radius < 30) {
    const double bent = radius * radialScale(radius * radius);
    if (!(bent > reached)) break;
    reached = bent;
    radius *= 1.02;
  }
  max_radius_squared_ = radius * radius;
}

double Projector::radialScale(double radius_squared) const {
  const Lens& lens = camera_.lens;
  if (!lens.fisheye || radius_squared == 0) {
    return polynomial(lens.radial, radius_squared) /
           polynomial(lens.radial_divisor, radius_squared);
  }
  const double radius = std::sqrt(radius_squared);
  const double angle = arcTangent(radius);
  return angle * polynomial(lens.radial, angle * angle) / radius;
}

int Projector::pixelOf(Double3 point_in_camera) const {
  const std::optional<Double3> ray = bentRayOf(point_in_camera);
  return ray ? pixelAt(ray->x, ray->y) : -1;
}

std::optional<Double3> Projector::bentRayOf(Double3 point_in_camera) const {
  const double x = point_in_camera.x / point_in_camera.z;
  const double y = point_in_camera.y / point_in_camera.z;
  const double radius_squared = x * x + y * y;
  if (!(point_in_camera.z > 0 && radius_squared <= max_radius_squared_)) return std::nullopt;
  const double scale = radialScale(radius_squared);
  const auto [p1, p2] = camera_.lens.tangential;
  return Double3{x * scale + 2 * p1 * x * y + p2 * (radius_squared + 2 * x * x),
                 y * scale + 2 * p2 * x * y + p1 * (radius_squared + 2 * y * y), 1};
}

}  // namespace tsdf
