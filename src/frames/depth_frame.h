#pragma once

#include "base/hash.h"
#include "frames/pose.h"
#include "rules/depth_rule.h"
#include "tsdf/sensor.h"
#include "tsdf/settings.h"

namespace tsdf {

/// No sensor comes near this size. Larger images are refused before memory is taken for them.
constexpr int kMaxImageSide = 16384;

/// One posed depth image. It does not own its pixels.
struct DepthFrame {
  /// The frame's name in error messages. It may be empty.
  std::string_view name;
  const void* depth = nullptr;
  const Rgba* colors = nullptr;  ///< Null, or one for each depth pixel.
  DepthType type = DepthType::kUint16;
  bool on_device = false;
  int width = 0;
  int height = 0;
  double units_per_m = 1000;
  DepthRange range;
  Intrinsics intrinsics;
  Pose world_from_camera;
  /// hashContent() sets these for the ledger. Zero stands for unknown.
  Hash depth_hash;
  Hash color_hash;

  [[nodiscard]] Double3 sensorPositionM() const { return world_from_camera.translation_m; }
  [[nodiscard]] size_t pixels() const { return static_cast<size_t>(width) * height; }
  [[nodiscard]] size_t depthBytes() const {
    return pixels() * (type == DepthType::kUint16 ? 2 : 4);
  }
  /// Sets both hashes. The pixels must be in host memory.
  void hashContent();
};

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

}  // namespace tsdf
