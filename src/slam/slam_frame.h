#pragma once

#include <algorithm>
#include <vector>

#include "base/prefetch.h"
#include "rules/block.h"
#include "sensor/camera.h"
#include "slam/constants.h"
#include "volume/frames/scan_frame.h"

namespace tsdf {

/// The mean of some readings, in the sensor's frame.
struct OrientedPoint {
  Float3 position_m;
  /// This is 127 long. It is zero where the surface is not smooth.
  Vec3<int8_t> scaled_normal;
  /// In an image, the photo's grey, or 0 for none. In a scan, how far the sweep had got.
  uint8_t grey_or_phase;

  [[nodiscard]] bool exists() const { return position_m != Float3{}; }
  [[nodiscard]] bool hasNormal() const { return scaled_normal != Vec3<int8_t>{}; }
  [[nodiscard]] Float3 normal() const { return scaled_normal.as<float>() * (1.0F / 127); }
  /// The direction may have any length.
  void setNormal(Float3 direction) {
    const Float3 scaled = normalized(direction) * 127.0F;
    scaled_normal =
        Int3{roundToInt(scaled.x), roundToInt(scaled.y), roundToInt(scaled.z)}.as<int8_t>();
  }
  /// The direction may also face either way.
  void setFacingNormal(Float3 direction) {
    setNormal(dot(direction, position_m) > 0 ? -direction : direction);
  }
};

using Descriptor = std::array<uint64_t, 4>;

/// A corner in a frame's photo, at the place that the depth gives it.
struct Feature {
  Descriptor descriptor;
  Float3 position_m;
  /// The angle that a pixel spans at the size where the corner was found.
  float pixel_rad;
};

/// Pixels, and the camera that took them. The camera's size must be known.
struct MountedPhoto {
  const Rgba* pixels = nullptr;
  Camera camera;
  Pose color_from_depth;
};

/// A few numbers that two frames of one place share: an image's coarse depths, or how a scan's
/// points spread over ranges and heights.
using Outline = std::array<uint8_t, 48>;

/// What is known of a frame while its points are on the disk.
struct FrameSummary {
  /// How far most readings are from the sensor. It is 0 if there are too few to align.
  double depth_m = 0;
  /// The points' mean and spread. ICP turns about the first, and measures turns at the second.
  Double3 centre_m{};
  double radius_m = 1;
  /// An image's points lie in rows, as the pixels of this camera. A scan has no width.
  int width = 0;
  int height = 0;
  std::array<float, 4> fx_fy_cx_cy{};
  bool has_features = false;
  /// This is 0 with no photo.
  uint64_t photo_hash = 0;
  /// The times of a sweep's first and last points, in units of the time between scans.
  float first_phase = 0;
  float last_phase = 0;
  Outline outline{};

  [[nodiscard]] bool empty() const { return depth_m == 0; }
  [[nodiscard]] bool isScan() const { return width == 0; }
  [[nodiscard]] bool repeatsPhotoOf(const FrameSummary& other) const {
    return photo_hash != 0 && photo_hash == other.photo_hash;
  }
  [[nodiscard]] bool isSweep() const { return last_phase > first_phase; }
  [[nodiscard]] double middlePhase() const { return 0.5 * (first_phase + last_phase); }
  [[nodiscard]] const SensorConstants& sensor() const {
    return isScan() ? kSlam.scan : kSlam.image;
  }

  /// The index of the point that an image has toward that place, or -1.
  [[nodiscard]] int pixelToward(Float3 place_m) const {
    const float per_z = 1 / place_m.z;
    const float u = fx_fy_cx_cy[0] * place_m.x * per_z + fx_fy_cx_cy[2] + 0.5F;
    const float v = fx_fy_cx_cy[1] * place_m.y * per_z + fx_fy_cx_cy[3] + 0.5F;
    // With no branch, a loop over it vectorises. In this order a NaN becomes -1 too.
    const float column = lesser(greater(-1.0F, u), static_cast<float>(width));
    const float row = lesser(greater(-1.0F, v), static_cast<float>(height));
    const int inside = static_cast<int>(place_m.z > 0) & static_cast<int>(u >= 0) &
                       static_cast<int>(v >= 0) & static_cast<int>(u < static_cast<float>(width)) &
                       static_cast<int>(v < static_cast<float>(height));
    return (static_cast<int>(row) * width + static_cast<int>(column)) | (inside - 1);
  }
};

/// A small copy of a depth image or a scan: enough to align it to others. It has no pose.
struct SlamFrame : FrameSummary {
  std::vector<OrientedPoint> points;
  /// Some points on an image's occluding contours, whose normals point across the ray and off the
  /// surface. They hold a pose where only one face of a box shows.
  std::vector<OrientedPoint> contours;
  std::vector<Feature> features;
  /// A scan's hash table from fine and coarse cells to a point in each. Cells that collide share a
  /// slot, since a point from elsewhere is simply too far away.
  std::vector<uint16_t> cells;

  /// The point of this frame that stands for a place: an image's along the ray, or a scan's
  /// nearest. It is null if there is none.
  [[nodiscard]] const OrientedPoint* partnerOf(Float3 place_m) const {
    if (points.empty()) return nullptr;
    const int index = isScan() ? nearestTo(place_m) : pixelToward(place_m);
    return index >= 0 && points[index].exists() ? &points[index] : nullptr;
  }
  /// The index of a scan's nearest point, or -1 if none is within a few cells.
  [[nodiscard]] int nearestTo(Float3 place_m) const;

  /// Calls `visit` on about `count` points that have normals. Another `seed` picks other ones.
  /// Returns the share of all points that it went over.
  template <typename Visit>
  double forSamples(size_t count, uint64_t seed, const Visit& visit) const {
    // The step has a fraction, so that the samples of an image fall in no columns.
    const uint64_t step = std::max<uint64_t>(points.size() * 1024 / count + 391, 1024);
    for (uint64_t at = seed * 7919 % step; at < points.size() * 1024; at += step) {
      prefetchLine(&points[std::min((at + 24 * step) / 1024, points.size() - 1)]);
      if (const OrientedPoint& point = points[at / 1024]; point.hasNormal()) visit(point);
    }
    return 1024.0 / static_cast<double>(step);
  }

  [[nodiscard]] size_t bytes() const;

  /// A sweep as seen at its middle, by a sensor that moves so from one scan to the next.
  [[nodiscard]] SlamFrame deskewed(const Pose& motion) const;
  [[nodiscard]] SlamFrame scaled(double scale) const;
  /// It keeps the hash of the photo.
  [[nodiscard]] SlamFrame withoutPhoto() const;
  /// Only what lies in the region.
  [[nodiscard]] SlamFrame cropped(const Region& region, const Pose& world_from_sensor) const;

  /// Works out the rest from `depth_m`, the points and the features.
  void finish();
};

/// The frames must be valid, and in host memory. The photo may have no pixels.
SlamFrame slamFrameOf(const DepthFrame& frame, const MountedPhoto& photo);
/// The frame's own colours, if it has any.
inline MountedPhoto photoIn(const DepthFrame& frame) {
  return {frame.colors, {frame.intrinsics, frame.width, frame.height}, {}};
}
/// `phases` is empty, or has each point's time after the scan's, in units of the time between
/// scans.
SlamFrame slamFrameOf(const ScanFrame& scan, std::span<const float> phases);

}  // namespace tsdf
