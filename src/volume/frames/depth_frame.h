#pragma once

#include "base/hash.h"
#include "rules/depth_rule.h"
#include "tsdf/sensor.h"
#include "tsdf/settings.h"
#include "volume/frames/pose.h"

namespace tsdf {

/// No sensor comes near this size. Larger images are refused before memory is taken for them.
constexpr int kMaxImageSide = 16384;

/// One posed depth image. It does not own its pixels.
struct DepthFrame {
  /// The frame's name in error messages. It may be empty.
  std::string_view name;
  /// Its name in the ledger. It may be empty.
  std::string_view label;
  const void* depth = nullptr;
  const Rgba* colors = nullptr;  ///< Null, or one for each depth pixel.
  const uint8_t* confidence =
      nullptr;  ///< The same. A pixel with a confidence of 0 has no reading.
  DepthType type = DepthType::kUint16;
  bool on_device = false;
  int width = 0;
  int height = 0;
  double units_per_m = 1000;
  DepthRange range;
  double noise_m = 0;  ///< As in a DepthImage.
  Intrinsics intrinsics;
  Pose world_from_camera;
  /// hashContent() sets these for the ledger. Zero stands for unknown.
  Hash depth_hash;
  Hash color_hash;
  Hash confidence_hash;

  [[nodiscard]] Double3 sensorPositionM() const { return world_from_camera.translation_m; }
  [[nodiscard]] size_t pixels() const { return static_cast<size_t>(width) * height; }
  [[nodiscard]] size_t depthBytes() const {
    return pixels() * (type == DepthType::kUint16 ? 2 : 4);
  }
  /// Sets the hashes. The pixels must be in host memory.
  void hashContent();
};

/// The noise at 1 m that a volume gives a frame that states none.
double defaultNoiseM(double voxel_size_m);
/// All but the pixels, for a camera with that noise at 1 m.
SensorTerms sensorTermsOf(const Intrinsics& intrinsics, double noise_m,
                          const VolumeSettings& settings);

/// The ray through a pixel, with z = 1.
constexpr Double3 rayOf(const Intrinsics& intrinsics, double column, double row) {
  return {(column - intrinsics.cx) / intrinsics.fx, (row - intrinsics.cy) / intrinsics.fy, 1};
}

/// The pixel that sees a point in the camera's frame, or -1.
inline int pixelToward(Double3 point_m, const DepthFrame& frame) {
  const double u = frame.intrinsics.fx * point_m.x / point_m.z + frame.intrinsics.cx + 0.5;
  const double v = frame.intrinsics.fy * point_m.y / point_m.z + frame.intrinsics.cy + 0.5;
  if (!(point_m.z > 0 && u >= 0 && u < frame.width && v >= 0 && v < frame.height)) return -1;
  return static_cast<int>(v) * frame.width + static_cast<int>(u);
}

/// These throw InputError for a value that no frame can have.
void requireValid(const DepthFrame& frame);
void requireValid(const DepthRange& range);
/// Throws InputError, starting with `where`, unless the numbers can be those of a camera.
void requireValid(const Intrinsics& intrinsics, const std::string& where);

/// The block that holds a point. Throws InputError where it has no 32-bit coordinates.
BlockKey blockAt(Double3 point_m, double voxel_size_m);

/// `block - anchor`. Throws InputError unless all within `reach_blocks` of it have packed keys.
Int3 offsetFromAnchor(BlockKey block, BlockKey anchor, double reach_blocks, double voxel_size_m);

/// The stored values that count as readings, as a view with no camera.
DepthView readingsOf(const DepthFrame& frame);
/// The same, whatever the frame's range.
DepthView allReadingsOf(DepthFrame frame);

/// Whether any pixel holds a reading. Rows lie `row_stride_bytes` apart, or with 0 have no gaps.
bool hasReading(DepthView view, size_t row_stride_bytes = 0);

/// What the kernels need of a frame. Throws InputError if the frame is not valid.
DepthView makeView(const DepthFrame& frame, const VolumeSettings& settings, BlockKey anchor);
/// For Pass::kCarve: the view of the readings past the frame's range, which clears what is within
/// it. Returns nothing if there are no such readings.
std::optional<DepthView> viewPastRange(const DepthFrame& frame, DepthView view);

}  // namespace tsdf
