#pragma once

#include <array>
#include <optional>

#include "volume/frames/depth_frame.h"

namespace tsdf {

/// How a lens bends rays, in OpenCV's terms. The default bends none.
struct Lens {
  /// For a fisheye, the radial terms apply to the angle from the axis (Kannala and Brandt 2006).
  bool fisheye = false;
  std::array<double, 4> radial{};          ///< The coefficients of r^2, r^4, r^6 and r^8.
  std::array<double, 3> radial_divisor{};  ///< The coefficients of r^2, r^4 and r^6.
  std::array<double, 2> tangential{};

  /// Takes k1 k2 p1 p2 k3 k4 k5 k6, or for a fisheye k1 k2 k3 k4. Those left off are 0. Throws
  /// InputError, starting with `where`, if there are more or one is not finite.
  static Lens of(std::span<const double> terms, bool fisheye, const std::string& where);

  friend bool operator==(const Lens&, const Lens&) = default;
};

struct Camera {
  Intrinsics intrinsics;
  /// The image size that the intrinsics are for, or 0 if that is not known.
  int width = 0;
  int height = 0;
  Lens lens{};
  /// Whether the layout stores images of this same view at other sizes.
  bool resizable = false;

  /// The same view at another size. Needs a known size.
  [[nodiscard]] Camera resized(int new_width, int new_height) const;
  /// Whether an image of that size has this shape, to within rounding.
  [[nodiscard]] bool hasShape(int other_width, int other_height) const;

  friend bool operator==(const Camera&, const Camera&) = default;
};

/// Converts intrinsics that count from the image's corner, and so have pixel centres at halves.
constexpr Intrinsics fromCornerOrigin(Intrinsics k) { return {k.fx, k.fy, k.cx - 0.5, k.cy - 0.5}; }

/// Whether the intrinsics are in shares of the image's width and height, as MoGe gives them. In
/// pixels, they would be those of a camera that looks through its image's corner.
constexpr bool isNormalized(const Intrinsics& k) {
  return k.cx > 0 && k.cx < 1 && k.cy > 0 && k.cy < 1 && k.fx > 0.05 && k.fx < 50 && k.fy > 0.05 &&
         k.fy < 50;
}

/// Finds the pixel that sees a point, through the lens.
class Projector {
 public:
  /// Needs a known size.
  explicit Projector(const Camera& camera);

  /// The nearest pixel's index by rows, or -1 if the point is out of view.
  [[nodiscard]] int pixelOf(Double3 point_in_camera) const;
  /// The ray (x, y, 1) behind the lens that the point is seen along, unless the lens cannot see it.
  [[nodiscard]] std::optional<Double3> bentRayOf(Double3 point_in_camera) const;
  /// The nearest pixel of such a ray, as for pixelOf(). It has no branches, so loops over it
  /// vectorise.
  [[nodiscard]] int pixelAt(double x, double y) const {
    const double u = camera_.intrinsics.fx * x + camera_.intrinsics.cx + 0.5;
    const double v = camera_.intrinsics.fy * y + camera_.intrinsics.cy + 0.5;
    // In this order a NaN becomes -1 too.
    const double column = lesser(greater(-1.0, u), static_cast<double>(camera_.width));
    const double row = lesser(greater(-1.0, v), static_cast<double>(camera_.height));
    const int pixel = static_cast<int>(row) * camera_.width + static_cast<int>(column);
    const int inside = static_cast<int>(u >= 0) & static_cast<int>(u < camera_.width) &
                       static_cast<int>(v >= 0) & static_cast<int>(v < camera_.height);
    return pixel | (inside - 1);
  }
  [[nodiscard]] bool bends() const { return camera_.lens != Lens{}; }

 private:
  [[nodiscard]] double radialScale(double radius_squared) const;

  Camera camera_;
  /// Farther from the axis the polynomial turns back, and would show the image a second time.
  double max_radius_squared_ = 0;
};

}  // namespace tsdf
