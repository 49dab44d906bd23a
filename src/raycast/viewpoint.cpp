#include "raycast/viewpoint.h"

#include <algorithm>

namespace tsdf {
namespace {

/// The mean over the frames of a direction in the sensor's axes, which differ by its kind.
Double3 meanDirection(const Ledger& ledger, Double3 in_camera, Double3 in_scanner) {
  Double3 sum{};
  for (const auto& [frame, times] : ledger) {
    sum = sum + frame.pose().rotation * (frame.kind == FrameKind::kScan ? in_scanner : in_camera);
  }
  return sum / static_cast<double>(std::max<size_t>(ledger.size(), 1));
}

/// The greatest `dot(point, direction)`, but for a few strays.
double reachAlong(const std::vector<Double3>& points_m, Double3 direction) {
  std::vector<double> reaches_m;
  reaches_m.reserve(points_m.size());
  for (const Double3& point_m : points_m) reaches_m.push_back(dot(point_m, direction));
  const auto chosen = reaches_m.end() - 1 - std::ssize(reaches_m) / 500;
  std::ranges::nth_element(reaches_m, chosen);
  return *chosen;
}

}  // namespace

Viewpoint usualCamera(int width, int height) {
  const double focal = 1.07 * std::max(width, height);
  return {width, height, {focal, focal, (width - 1) / 2.0, (height - 1) / 2.0}, {}};
}

Ledger withCameraClouds(const Ledger& ledger, const RayScene& scene) {
  if (ledger.empty() || ledger.begin()->first.kind != FrameKind::kScan) return ledger;
  const Pose sensor_from_world = ledger.begin()->first.pose().inverse();
  const size_t ahead = std::ranges::count_if(scene.keys, [&](BlockKey key) {
    const Double3 centre_m =
        sensor_from_world * (voxelCentre(scene.anchor + key, {4, 4, 4}) * scene.voxel_size_m);
    return centre_m.z > 0.5 * length(centre_m);
  });
  if (10 * ahead < 9 * scene.keys.size()) return ledger;
  Ledger cameras;
  for (const auto& [scan, times] : ledger) {
    FrameRecord frame = scan;
    frame.kind = FrameKind::kFloatDepth;
    cameras[frame] = times;
  }
  return cameras;
}

Double3 heldUp(const Ledger& ledger) {
  const Double3 mean = meanDirection(ledger, {0, -1, 0}, {0, 0, 1});
  return length(mean) < 0.1 ? Double3{0, 0, 1} : normalized(mean);
}

Double3 upOf(const Ledger& ledger) {
  const Double3 up = heldUp(ledger);
  for (int axis = 0; axis < 3; ++axis) {
    if (std::fabs(up[axis]) > 0.85) return unitVector<double>(axis) * (up[axis] > 0 ? 1.0 : -1.0);
  }
  return up;
}

Pose overviewPose(const RayScene& scene, const Ledger& ledger, const Viewpoint& camera,
                  Double3 up) {
  up = normalized(up);
  const auto level = [&](Double3 direction) { return direction - up * dot(direction, up); };
  const Double3 facing = meanDirection(ledger, {0, 0, 1}, {});
  // Sensors that looked all around favour no side, so a diagonal is used: it shows two walls.
  Double3 diagonal = level({-0.62, 0.75, 0.62});
  if (length(diagonal) < 0.3) diagonal = level({1, 0, 0});
  const Double3 ahead = length(level(facing)) > 0.3 ? normalized(facing) - up * 0.15
                                                    : normalized(diagonal) - up * 0.7;
  Pose world_from_camera = lookAt({}, ahead, up);

  const Mat3<double> camera_from_world = world_from_camera.rotation.transposed();
  std::vector<Double3> centres_m;
  centres_m.reserve(scene.keys.size());
  for (const BlockKey key : scene.keys) {
    centres_m.push_back(camera_from_world * voxelCentre(key, {4, 4, 4}) * scene.voxel_size_m);
  }
  // Push each pair of the frustum's sides against the scene: they meet where the eye may be.
  const auto fit = [&](int axis, double focal, int pixels) {
    const double slope = 0.47 * pixels / std::fabs(focal);
    const Double3 side = unitVector<double>(axis);
    const double margin_m = 0.7 * kBlockSide * scene.voxel_size_m;
    const double high_m = reachAlong(centres_m, side - Double3{0, 0, slope}) + margin_m;
    const double low_m = reachAlong(centres_m, -side - Double3{0, 0, slope}) + margin_m;
    return std::pair((high_m - low_m) / 2, -(high_m + low_m) / (2 * slope));
  };
  const auto [x_m, z_for_x_m] = fit(0, camera.intrinsics.fx, camera.width);
  const auto [y_m, z_for_y_m] = fit(1, camera.intrinsics.fy, camera.height);
  world_from_camera.translation_m =
      world_from_camera.rotation * Double3{x_m, y_m, std::min(z_for_x_m, z_for_y_m)} +
      scene.anchor.as<double>() * (kBlockSide * scene.voxel_size_m);
  return world_from_camera;
}

}  // namespace tsdf
