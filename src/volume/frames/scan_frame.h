#pragma once

#include "rules/scans/scan_rule.h"
#include "volume/frames/depth_frame.h"

namespace tsdf {

/// No scan comes near this size. Larger clouds are refused before memory is taken for them.
constexpr size_t kMaxScanPoints = size_t{1} << 28;

/// One posed point cloud. It does not own its points.
struct ScanFrame {
  /// The scan's name in error messages. It may be empty.
  std::string_view name;
  /// Its name in the ledger. It may be empty.
  std::string_view label;
  const Float3* points_m = nullptr;  ///< In the sensor's frame.
  const Float3* normals = nullptr;   ///< Null, or one for each point.
  const Rgba* colors = nullptr;      ///< Null, or one for each point.
  size_t count = 0;
  bool on_device = false;
  /// No point is farther from the frame's origin. It is infinite unless a loader measured it.
  double farthest_m = std::numeric_limits<double>::infinity();
  /// The range of distances from the frame's origin. Points beyond kScanReachVoxels never count.
  DepthRange range;
  Viewing viewing = Viewing::kFromOrigin;
  /// False if the points were thinned, so that their gaps are not those between the sensor's rays.
  bool has_all_returns = true;
  /// The rays of Viewing::kAlongDirection, with their length, in the sensor's frame.
  Double3 view_m{};
  Pose world_from_sensor;
  Hash content_hash;
  Hash color_hash;

  [[nodiscard]] Double3 sensorPositionM() const { return world_from_sensor.translation_m; }
  /// Sets both hashes. The points must be in host memory.
  void hashContent();
};

/// What the kernels need of a scan. Throws InputError if it is not valid.
ScanView makeView(const ScanFrame& scan, const VolumeSettings& settings, BlockKey anchor);
/// For carving and free space: the points past the range count too, and clear what is within it.
ScanView withPointsPastRange(ScanView view);

}  // namespace tsdf
