#pragma once

// A voxel reads only the pixel at its centre, so a pole can stand between all centres and be worn
// away by the rays that pass it. With free space, the sensor rule therefore widens what is thinner
// than a voxel. Every frame that sees a pole then hits the voxels that hold it, and no frame clears
// them. docs/fusion.md states the rule in words.

#include "rules/sensor_pixel.h"

namespace tsdf {

struct ThinRule {
  /// A point is within 0.71 voxels of its voxel's centre, across any one axis.
  static constexpr float kWidthVoxels = 1.5F;
  /// Depths that differ by that width, and by this much besides, lie on different things.
  static constexpr float kGapSigmas = 3;
  /// Nothing needs widening where a pixel is about as wide as a voxel.
  static constexpr float kLeastPixels = 2;
  /// This bounds the work beside the camera.
  static constexpr float kMostPixels = 255;
  /// A thing must go on for so many pixels one way, which a stray reading does not.
  static constexpr int kLeastLengthPixels = 2;
  /// With no readings beside it, a thing may as well be a scrap of noise. No ray passes it there,
  /// so a ninth of the weight is enough.
  static constexpr float kLoneTrust = kFullTrust / 3;
};

TSDF_HOST_DEVICE inline bool widensThinThings(const DepthView& view) {
  return view.by_sensor && seesFreeSpace(view);
}

/// Depths are as depthInSamples() gives them.
TSDF_HOST_DEVICE inline float gapAt(const SensorTerms& sensor, float depth) {
  return ThinRule::kWidthVoxels * (1 / sensor.voxels_per_sample) +
         ThinRule::kGapSigmas * sensor.noise_per_sample * depth * depth;
}

/// Whether a pixel is the first of a thing, in a row or column where `before` comes before it.
TSDF_HOST_DEVICE inline int32_t startsThing(const SensorTerms& sensor, float depth, float before) {
  return int32_t{depth > 0} &
         (int32_t{before == 0} | int32_t{before - depth > gapAt(sensor, depth)});
}

/// Pixels of a row or a column, each of which takes `pixel` unless its own is nearer.
struct Widening {
  int32_t first = 0;
  int32_t stride = 0;
  int32_t count = 0;
  SensorPixel pixel = 0;
};

/// Needs a pixel that startsThing() in its row, or with `is_down` in its column. The result is
/// empty unless the thing is thin. It reads only the stored depths, so the order of calls does not
/// matter.
TSDF_HOST_DEVICE inline Widening wideningAt(const DepthView& view, int column, int row,
                                            bool is_down) {
  const SensorTerms& sensor = view.sensor;
  const auto depth_at = [&](int along, int aside) {
    return is_down ? depthInSamplesAt(view, column + aside, row + along)
                   : depthInSamplesAt(view, column + along, row + aside);
  };
  const float depth = depth_at(0, 0);
  const float gap = gapAt(sensor, depth);
  const auto is_on_it = [&](int along, int aside) {
    const float other = depth_at(along, aside);
    return other > 0 && std::fabs(other - depth) <= gap;
  };

  const int at = is_down ? row : column;
  const float focal = std::fabs(is_down ? sensor.fy_in_slopes : sensor.fx_in_slopes) *
                      static_cast<float>(sensor.slope_pixels);
  const float from_axis = static_cast<float>(at) - (is_down ? sensor.cy : sensor.cx);
  const float width = ThinRule::kWidthVoxels / sensor.voxels_per_sample;
  const float pixels = lesser(width / depth * std::sqrt(focal * focal + from_axis * from_axis),
                              float{ThinRule::kMostPixels});
  const int span = roundToInt(pixels);
  // Most outlines are those of wide things, or of holes in a surface.
  if (pixels < ThinRule::kLeastPixels || depth > view.z_limit || is_on_it(span, 0) ||
      is_on_it(-span, 0))
    return {};

  int own = 1;
  float nearest = depth;
  for (; own < span && is_on_it(own, 0); ++own) nearest = lesser(nearest, depth_at(own, 0));
  const int size = is_down ? view.height : view.width;
  const float after = depth_at(own, 0);
  // What the image's edge or a nearer thing cuts off may be of any width.
  if (own == span || at == 0 || at + own == size || (after > 0 && after < depth)) return {};
  bool goes_on = false;
  for (int along = -ThinRule::kLeastLengthPixels; along < own + ThinRule::kLeastLengthPixels;
       ++along)
    goes_on = goes_on || is_on_it(along, ThinRule::kLeastLengthPixels) ||
              is_on_it(along, -ThinRule::kLeastLengthPixels);

  const int stride = is_down ? view.width : 1;
  const int start = row * view.width + column;
  const bool is_lone = depth_at(span, 0) == 0 && depth_at(-span, 0) == 0;
  const float most_trust = is_lone ? ThinRule::kLoneTrust : kFullTrust;
  const int32_t trust = roundToInt(most_trust * rootConfidenceAt(view, start + own / 2 * stride));
  if (!goes_on || trust == 0) return {};
  // The thing grows as much toward the camera as to each side.
  const float growth = 0.5F * width * (1 - static_cast<float>(own) / pixels);
  const int margin = (span - own + 1) / 2;
  const int before = lesser(margin, at);
  return {start - before * stride, stride, before + lesser(own + margin, size - at),
          packPixel(greater(nearest - growth, float{kLeastPixelDepth}), trust,
                    static_cast<uint32_t>(kUnitSlant))};
}

/// The nearer of two pixels. The second must have a reading.
TSDF_HOST_DEVICE inline SensorPixel nearerOf(SensorPixel old, SensorPixel pixel) {
  return old == 0 ? pixel : lesser(old, pixel);
}

}  // namespace tsdf
