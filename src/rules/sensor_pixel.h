#pragma once

// What Weighting::kSensor makes of a depth image before any voxel reads it: for each pixel a
// smoothed depth, the slant of its surface, and how far it is trusted.

#include "rules/depth_rule.h"

namespace tsdf {

/// All that a voxel needs of its pixel, in one word. It is 0 for no reading, and words sort as
/// their depths do.
///
///     31                                            10 9     5 4     0
///     | depth in samples: 5 bits of exponent, 17 more | trust | slant |
///
/// The slant is the distance to the pixel's plane for a unit of depth, in 24ths. The trust is the
/// root of the share of its weight that the pixel keeps, in 31sts.
using SensorPixel = uint32_t;

constexpr float kUnitSlant = 24;
constexpr int32_t kLeastSlant = 3;
constexpr float kFullTrust = 31;

/// Five bits of a word as a number. They become the low bits of a power of two, which is then taken
/// away: a GPU does that faster than it shifts and converts.
template <int kFirstBit>
TSDF_HOST_DEVICE float fiveBitsOf(SensorPixel pixel) {
  constexpr float kPower = 1 << (23 - kFirstBit);
  return floatFromBits((pixel & 31U << kFirstBit) | bitsOf(kPower)) - kPower;
}

TSDF_HOST_DEVICE inline float slantOf(SensorPixel pixel) { return fiveBitsOf<0>(pixel); }
TSDF_HOST_DEVICE inline float trustOf(SensorPixel pixel) { return fiveBitsOf<5>(pixel); }

/// The low bits stay in the depth, which saves a mask. packPixel() allows for them.
TSDF_HOST_DEVICE inline float depthOf(SensorPixel pixel) {
  return floatFromBits(pixel >> 4 | 0x40000000);
}

/// The depths that a word can hold, in samples.
constexpr float kLeastPixelDepth = 4;
constexpr float kMostPixelDepth = 0x1p31F;

TSDF_HOST_DEVICE inline SensorPixel packPixel(float depth, uint32_t trust, uint32_t slant) {
  const uint32_t low_bits = trust << 5 | slant;
  return (((bitsOf(depth) << 4) + 512 - low_bits) & ~1023U) | low_bits;
}

/// A pixel's depth in samples, or 0 if it has no reading.
TSDF_HOST_DEVICE inline float depthInSamples(const DepthView& view, float raw) {
  const float depth =
      greater(lesser(raw * view.samples_per_raw, kMostPixelDepth), kLeastPixelDepth);
  return isReading(view, raw) ? depth : 0.0F;
}

constexpr int kMostSlopePixels = 8;

/// The depths to both sides of a pixel in its row or column, as depthInSamples() gives them. The
/// far ones are `slope_pixels` away. Outside the image they are 0.
struct PixelLine {
  float far_before;
  float before;
  float after;
  float far_after;
};

/// What a row or a column says of a pixel. It has no branches, so that a CPU's compiler vectorises
/// a loop over it.
struct LineShape {
  /// The far pixels lie on one plane with the centre if they miss it by less than this share of the
  /// depth, besides the noise.
  static constexpr float kPlanarShare = 0.025F;
  /// A step of this share of the depth to the next pixel is an outline.
  static constexpr float kOutlineShare = 0.06F;
  /// A far pixel with a larger step gives no slope.
  static constexpr float kSteepestShare = 0.25F;
  /// Neighbours are averaged in while their second difference is within so many sigmas.
  static constexpr float kSmoothingSigmas = 6;

  /// How much nearer the surface gets over `slope_pixels`.
  float rise;
  /// The second difference with the two neighbours, or 0 if it is more than noise.
  float bend;
  int32_t is_outline;
  /// The pixel lies between a nearer and a farther surface, on neither.
  int32_t is_flying;

  TSDF_HOST_DEVICE LineShape(const SensorTerms& sensor, float depth, PixelLine line) {
    const float noise_share = sensor.noise_per_sample * depth;
    const float sum = line.far_before + line.far_after;
    const float product = line.far_before * line.far_after;
    // On a plane, inverse depth is linear in the pixel.
    const bool is_planar =
        std::fabs(depth * sum - 2 * product) < (kPlanarShare + 2 * noise_share) * product;

    // Beside a crease or an outline, the flatter side is taken for the pixel's own.
    const float rise_before = line.far_before - depth;
    const float rise_after = depth - line.far_after;
    const float flatter = std::fabs(rise_before) < std::fabs(rise_after) ? rise_before : rise_after;
    const float one_sided = std::fabs(flatter) < kSteepestShare * depth ? flatter : 0.0F;
    rise = is_planar ? 0.5F * (rise_before + rise_after) : one_sided;

    const float step_before = depth - line.before;
    const float step_after = line.after - depth;
    const float least = quickLesser(step_before, step_after);
    const float most = quickGreater(step_before, step_after);
    // Steps count only beyond those of a plane, which are large if it is seen at a grazing angle.
    const float of_plane = 1.25F * sensor.per_slope_pixel * std::fabs(rise);
    is_outline = quickGreater(most, -least) - of_plane > kOutlineShare * depth;
    is_flying =
        quickGreater(least, -most) - of_plane > (sensor.flying_share + 2 * noise_share) * depth;
    const float most_bend = lesser(kSmoothingSigmas * noise_share, kSteepestShare) * depth;
    bend = most - least < most_bend ? step_after - step_before : 0.0F;
  }
};

/// A pixel before its slant is found, which takes a root and a division. A CPU does those in a loop
/// of their own, where they overlap.
struct PixelPlane {
  float mean_depth;
  /// The normal is scaled so that its product with the pixel's ray is the stored depth.
  float normal_squared;
  /// The trust and the least slant, as in a SensorPixel, or 0 if the pixel does not count.
  uint32_t low_bits;

  [[nodiscard]] TSDF_HOST_DEVICE SensorPixel packed(float depth) const {
    constexpr float kMostSlant = 31;
    // With no reading the quotient is NaN, and this order of arguments drops it.
    const float slant = lesser(
        greater(slantOf(low_bits), kUnitSlant * depth / std::sqrt(normal_squared)), kMostSlant);
    return packPixel(mean_depth, low_bits >> 5, roundToInt(slant)) & -uint32_t{low_bits != 0};
  }
};

/// `root_confidence` is the root of the pixel's shareOf().
TSDF_HOST_DEVICE inline PixelPlane planeOf(const SensorTerms& sensor, int column, int row,
                                           float depth, PixelLine across, PixelLine down,
                                           float root_confidence) {
  // A pixel on an outline keeps a tenth of its weight, unless its ray is needed for clearing.
  const float outline_trust = sensor.clears ? kFullTrust : 10;
  // The slope on an outline is too unsure to make a pixel nearly edge-on.
  constexpr int32_t kLeastOutlineSlant = 7;

  const LineShape x(sensor, depth, across);
  const LineShape y(sensor, depth, down);
  const float from_axis_x = (static_cast<float>(column) - sensor.cx) * sensor.per_slope_pixel;
  const float from_axis_y = (static_cast<float>(row) - sensor.cy) * sensor.per_slope_pixel;
  const Float3 normal{x.rise * sensor.fx_in_slopes, y.rise * sensor.fy_in_slopes,
                      depth - (x.rise * from_axis_x + y.rise * from_axis_y)};
  const bool is_outline = (x.is_outline | y.is_outline) != 0;
  const int32_t least = is_outline ? kLeastOutlineSlant : kLeastSlant;
  const float most_trust = is_outline ? outline_trust : kFullTrust;
  const int32_t trust = roundToInt(most_trust * root_confidence);
  // Where both lines are smooth, this is the mean of five pixels.
  const float mean = depth + 0.2F * (x.bend + y.bend);
  const int32_t counts =
      int32_t{depth > 0} & int32_t{trust > 0} & ((x.is_flying | y.is_flying) ^ 1);
  return {mean, dot(normal, normal), static_cast<uint32_t>((trust << 5 | least) & -counts)};
}

TSDF_HOST_DEVICE inline float rootConfidenceAt(const DepthView& view, int pixel) {
  return view.confidence != nullptr ? std::sqrt(shareOf(view.confidence[pixel])) : 1.0F;
}

/// `depth_at(right, down)` gives depthInSamples() of a pixel nearby, and 0 outside the image.
template <typename DepthAt>
TSDF_HOST_DEVICE PixelPlane planeAround(const SensorTerms& sensor, int column, int row,
                                        float root_confidence, const DepthAt& depth_at) {
  const int far = sensor.slope_pixels;
  return planeOf(sensor, column, row, depth_at(0, 0),
                 {depth_at(-far, 0), depth_at(-1, 0), depth_at(1, 0), depth_at(far, 0)},
                 {depth_at(0, -far), depth_at(0, -1), depth_at(0, 1), depth_at(0, far)},
                 root_confidence);
}

TSDF_HOST_DEVICE inline float depthInSamplesAt(const DepthView& view, int column, int row) {
  const bool is_inside = column >= 0 && column < view.width && row >= 0 && row < view.height;
  return is_inside ? depthInSamples(view, rawAt(view, row * view.width + column)) : 0.0F;
}

}  // namespace tsdf
