#include "volume/frames/scan_frame.h"

#include <algorithm>

#include "base/text.h"
#include "tsdf/errors.h"
#include "volume/frames/settings.h"

namespace tsdf {

void ScanFrame::hashContent() {
  Hasher hasher;
  hasher.add(points_m, count * sizeof(Float3));
  if (normals != nullptr) hasher.add(normals, count * sizeof(Float3));
  content_hash = hasher.result();
  color_hash = colors != nullptr ? hashBytes(colors, count * sizeof(Rgba)) : Hash{};
}

ScanView makeView(const ScanFrame& scan, const VolumeSettings& settings, BlockKey anchor) {
  if (scan.count > kMaxScanPoints) {
    throw InputError(concat("the scan has ", countText(scan.count, "point"), ", and the limit is ",
                            groupedText(kMaxScanPoints), ". Split it."));
  }
  requireValid(scan.range);
  requireRigid(scan.world_from_sensor, "the scan");
  const double voxel_m = settings.voxel_size_m;
  const double max_m = std::min(scan.range.max_m, kScanReachVoxels * voxel_m * 0.97);
  const BlockKey sensor_block = blockAt(scan.world_from_sensor.translation_m, voxel_m);

  ScanView view{};
  view.points_m = scan.points_m;
  view.normals = scan.normals;
  view.colors = scan.colors;
  view.count = static_cast<uint32_t>(scan.count);
  view.on_device = scan.on_device;
  view.along_rays = settings.cloud_method == CloudMethod::kRay;
  view.viewing = scan.viewing;
  view.free_space = settings.free_space;
  view.bridges =
      closesGaps(settings) && scan.viewing == Viewing::kFromOrigin && scan.has_all_returns;
  // Sensors write (0, 0, 0) for no return.
  const double least_m2 = scan.viewing == Viewing::kFromOrigin ? 1e-30 : 0.0;
  view.min_range_m2 =
      static_cast<float>(std::clamp(scan.range.min_m * scan.range.min_m, least_m2, 1e37));
  view.max_range_m2 = static_cast<float>(max_m * max_m);
  view.clear_voxels = 2 * kScanReachVoxels;
  view.region = regionVoxels(settings, anchor);
  view.sensor_block =
      offsetFromAnchor(sensor_block, anchor, 2.2 * kScanReachVoxels / kBlockSide, voxel_m);
  view.sensor = ((scan.world_from_sensor.translation_m / voxel_m -
                  sensor_block.as<double>() * double{kBlockSide}) *
                 double{kGridUnits})
                    .as<float>();
  view.world_from_sensor = scan.world_from_sensor.rotation.as<float>();
  view.units_per_m = static_cast<float>(kGridUnits / voxel_m);
  view.truncation_voxels = static_cast<float>(settings.truncation_m / voxel_m);
  view.samples_per_voxel = static_cast<float>(kMaxSample * voxel_m / settings.truncation_m);
  if (scan.viewing == Viewing::kAlongDirection) {
    view.direction = normalized(scan.world_from_sensor.rotation * scan.view_m).as<float>();
    view.ray_voxels = static_cast<float>(std::clamp<double>(
        length(scan.view_m) / voxel_m, view.truncation_voxels, kScanReachVoxels));
  }
  return settings.free_space ? withPointsPastRange(view) : view;
}

ScanView withPointsPastRange(ScanView view) {
  const float m_per_voxel = kGridUnits / view.units_per_m;
  const float reach_m = 0.96F * kScanReachVoxels * m_per_voxel;
  if (view.viewing != Viewing::kFromOrigin || view.max_range_m2 >= reach_m * reach_m) return view;
  view.clear_voxels = std::sqrt(view.max_range_m2) / m_per_voxel;
  view.max_range_m2 = reach_m * reach_m;
  return view;
}

}  // namespace tsdf
