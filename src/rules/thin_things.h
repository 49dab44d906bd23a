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

/// Searches the steps from `from` up to `end`, one after another. A GPU has its own way.
struct SerialSearch {
  /// Returns `end` if no step passes.
  template <typename Test>
  TSDF_HOST_DEVICE static int first(int from, int end, const Test& test) {
    while (from < end && !test(from)) ++from;
    return from;
  }
  template <typename Value>
  TSDF_HOST_DEVICE static float least(int from, int end, const Value& value) {
    float least = value(from);
    while (++from < end) least = lesser(least, value(from));
    return least;
  }
};

/// A row or a column, from a pixel that startsThing() in it. It reads only the stored depths, so
/// the order in which lines are measured does not matter.
class ThingLine {
 public:
  TSDF_HOST_DEVICE ThingLine(const DepthView& view, int column, int row, bool is_down)
      : view_(view),
        column_(column),
        row_(row),
        is_down_(is_down),
        depth_(depthAt(0)),
        gap_(gapAt(view.sensor, depth_)),
        width_(ThinRule::kWidthVoxels / view.sensor.voxels_per_sample) {
    const SensorTerms& sensor = view.sensor;
    const float focal = std::fabs(is_down ? sensor.fy_in_slopes : sensor.fx_in_slopes) *
                        static_cast<float>(sensor.slope_pixels);
    const float from_axis = static_cast<float>(place()) - (is_down ? sensor.cy : sensor.cx);
    pixels_ = lesser(width_ / depth_ * std::sqrt(focal * focal + from_axis * from_axis),
                     float{ThinRule::kMostPixels});
  }

  /// Most outlines are those of wide things, or of holes in a surface, and fail this quick test.
  [[nodiscard]] TSDF_HOST_DEVICE bool mayBeThin() const {
    return pixels_ >= ThinRule::kLeastPixels && depth_ <= view_.z_limit && !isOnThing(span()) &&
           !isOnThing(-span());
  }

  /// Needs mayBeThin(). The result is empty unless the thing is thin.
  template <typename Search = SerialSearch>
  [[nodiscard]] TSDF_HOST_DEVICE Widening widening(const Search& search = {}) const {
    const int own = search.first(1, span(), [&](int along) { return !isOnThing(along); });
    const int size = is_down_ ? view_.height : view_.width;
    const float after = depthAt(own);
    // What the image's edge or a nearer thing cuts off may be of any width.
    if (own == span() || place() == 0 || place() + own == size || (after > 0 && after < depth_))
      return {};

    constexpr int kLength = ThinRule::kLeastLengthPixels;
    const auto goes_on = [&](int along) {
      return isOnThing(along, kLength) || isOnThing(along, -kLength);
    };
    if (search.first(-kLength, own + kLength, goes_on) == own + kLength) return {};

    const int stride = is_down_ ? view_.width : 1;
    const int start = row_ * view_.width + column_;
    const bool is_lone = depthAt(span()) == 0 && depthAt(-span()) == 0;
    const float most_trust = is_lone ? ThinRule::kLoneTrust : kFullTrust;
    const int32_t trust =
        roundToInt(most_trust * rootConfidenceAt(view_, start + own / 2 * stride));
    if (trust == 0) return {};

    // The thing grows as much toward the camera as to each side.
    const float nearest = search.least(0, own, [&](int along) { return depthAt(along); });
    const float growth = 0.5F * width_ * (1 - static_cast<float>(own) / pixels_);
    const int margin = (span() - own + 1) / 2;
    const int before = lesser(margin, place());
    return {start - before * stride, stride, before + lesser(own + margin, size - place()),
            packPixel(greater(nearest - growth, float{kLeastPixelDepth}), trust,
                      static_cast<uint32_t>(kUnitSlant))};
  }

 private:
  [[nodiscard]] TSDF_HOST_DEVICE int place() const { return is_down_ ? row_ : column_; }
  [[nodiscard]] TSDF_HOST_DEVICE int span() const { return roundToInt(pixels_); }
  [[nodiscard]] TSDF_HOST_DEVICE float depthAt(int along, int aside = 0) const {
    return depthInSamplesAt(view_, column_ + (is_down_ ? aside : along),
                            row_ + (is_down_ ? along : aside));
  }
  [[nodiscard]] TSDF_HOST_DEVICE bool isOnThing(int along, int aside = 0) const {
    const float other = depthAt(along, aside);
    return other > 0 && std::fabs(other - depth_) <= gap_;
  }

  const DepthView& view_;
  int column_;
  int row_;
  bool is_down_;
  float depth_;
  float gap_;
  /// The width that a thin thing is given, in samples and in pixels.
  float width_;
  float pixels_ = 0;
};

/// The nearer of two pixels. The second must have a reading.
TSDF_HOST_DEVICE inline SensorPixel nearerOf(SensorPixel old, SensorPixel pixel) {
  return old == 0 ? pixel : lesser(old, pixel);
}

}  // namespace tsdf
