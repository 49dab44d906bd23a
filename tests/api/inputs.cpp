#include "inputs.h"

namespace tsdf {

DepthImage imageOf(const Shot& shot) {
  const DepthFrame frame = shot.frame();
  DepthImage image(static_cast<const uint16_t*>(frame.depth), frame.width, frame.height);
  image.colors = reinterpret_cast<const uint8_t*>(frame.colors);
  image.color_format = ColorFormat::kRgba;
  image.intrinsics = frame.intrinsics;
  image.world_from_camera = transformOf(frame.world_from_camera);
  return image;
}

std::vector<DepthImage> imagesOf(const std::vector<Shot>& shots) {
  std::vector<DepthImage> images(shots.size());
  std::ranges::transform(shots, images.begin(), imageOf);
  return images;
}

Volume volumeOf(BackendKind kind, const VolumeSettings& settings, const std::vector<Shot>& shots) {
  Volume volume(settings, kind);
  if (volume.backend() != kind) throw Error("another back end ran than the one asked for");
  volume.integrate(imagesOf(shots));
  return volume;
}

std::pair<std::string, std::string> digestsOf(const Volume& volume) {
  return {volume.digest(), volume.colorDigest()};
}

Points pointsAround(Double3 centre_m, double reach_m, size_t count) {
  Random random(1);
  Points points_m(count);
  for (auto& point_m : points_m) {
    for (int axis = 0; axis < 3; ++axis) {
      point_m[axis] = centre_m[axis] + random.uniform(-reach_m, reach_m);
    }
  }
  return points_m;
}

bool sameBits(const std::vector<Sample>& a, const std::vector<Sample>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

std::vector<WidePoint> planePoints(int points_per_side) {
  const Float3 strays[] = {{NAN, 0, 1}, {0, 0, 0}, {0, 90, 1}};
  std::vector<WidePoint> points;
  for (int i = 0; i < points_per_side * points_per_side; ++i) {
    const Float3 on_grid = Int3{i % points_per_side, i / points_per_side, 0}.as<float>();
    const Float3 on_plane = on_grid / static_cast<float>(points_per_side) + Float3{-0.5F, -0.5F, 1};
    points.push_back({i % 7 == 3 ? strays[i % 3] : on_plane, 0, {0, 0, -1}, {10, 20, 200, 0}});
  }
  return points;
}

PointCloud cloudOf(const WidePoint* points, size_t count) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(points);
  PointCloud cloud(reinterpret_cast<const float*>(bytes), count);
  cloud.normals = reinterpret_cast<const float*>(bytes + offsetof(WidePoint, normal));
  cloud.colors = bytes + offsetof(WidePoint, bgra);
  cloud.color_format = ColorFormat::kBgra;
  cloud.point_stride_bytes = sizeof(WidePoint);
  cloud.normal_stride_bytes = sizeof(WidePoint);
  cloud.color_stride_bytes = sizeof(WidePoint);
  cloud.range.max_m = 50;
  return cloud;
}

}  // namespace tsdf
