#include "pipeline/demo/depth_camera.h"

#include "base/file.h"
#include "base/random.h"
#include "io/image/image_file.h"

namespace tsdf {
namespace {

Rgba shade(const Hit& hit) {
  const double light = 0.72 + 0.28 * dot(hit.normal, normalized(Double3{0.35, 0.2, 0.9}));
  const auto lit = [&](int channel) {
    return static_cast<uint32_t>(channelOf(hit.color, channel) * light);
  };
  return makeRgba(lit(0), lit(1), lit(2));
}

double measureM(const Hit& hit, Double3 direction, Random& random) {
  const double facing = -dot(hit.normal, normalized(direction));
  if (facing < random.uniform(0.08, 0.2)) return 0;
  const double beyond_m = hit.along - 0.4;
  return hit.along + (0.0012 + 0.0019 * beyond_m * beyond_m) * random.noise();
}

}  // namespace

DepthFrame Shot::frame(bool with_color) const {
  DepthFrame frame;
  frame.depth = depth_mm.data<void>();
  frame.colors = with_color && color.pixels() > 0 ? color.data<Rgba>() : nullptr;
  frame.width = depth_mm.width();
  frame.height = depth_mm.height();
  frame.intrinsics = camera.intrinsics;
  frame.world_from_camera = world_from_camera;
  frame.hashContent();
  return frame;
}

Shot takeShot(const Scene& scene, const Camera& camera, const Pose& world_from_camera,
              std::optional<uint64_t> noise_seed) {
  Shot shot{{camera.width, camera.height, ChannelType::kUint16, 1},
            {camera.width, camera.height, ChannelType::kUint8, 4},
            camera,
            world_from_camera};
  Random random(noise_seed.value_or(0));
  const auto& [fx, fy, cx, cy] = camera.intrinsics;
  for (int pixel = 0; pixel < camera.width * camera.height; ++pixel) {
    const int row = pixel / camera.width;
    const Double3 direction =
        world_from_camera.rotation * Double3{(pixel % camera.width - cx) / fx, (row - cy) / fy, 1};
    const std::optional<Hit> hit = scene.trace(world_from_camera.translation_m, direction);
    double depth_m = 0;
    if (hit) depth_m = noise_seed ? measureM(*hit, direction, random) : hit->along;
    shot.depth_mm.data<uint16_t>()[pixel] =
        static_cast<uint16_t>(depth_m > 0 && depth_m < 65 ? std::lround(depth_m * 1000) : 0);
    shot.color.data<Rgba>()[pixel] = hit ? shade(*hit) : makeRgba(0, 0, 0);
  }
  return shot;
}

std::string matrixText(const Pose& pose) {
  std::string text;
  const Double3 rows[] = {pose.rotation.x, pose.rotation.y, pose.rotation.z};
  for (int row = 0; row < 3; ++row) {
    text += concat(exactText(rows[row].x), " ", exactText(rows[row].y), " ", exactText(rows[row].z),
                   " ", exactText(pose.translation_m[row]), "\n");
  }
  return text + "0 0 0 1\n";
}

void writeShot(const Path& folder, size_t number, const Shot& shot) {
  const std::string name = "frame-" + std::to_string(1000000 + number).substr(1);
  writeImage(folder / (name + ".depth.png"), shot.depth_mm);
  if (shot.color.pixels() > 0) writeImage(folder / (name + ".color.png"), shot.color);
  writeFile(folder / (name + ".pose.txt"), matrixText(shot.world_from_camera));
  if (number != 0) return;
  const auto& [fx, fy, cx, cy] = shot.camera.intrinsics;
  writeFile(folder / "camera-intrinsics.txt",
            concat(exactText(fx), " 0 ", exactText(cx), "\n0 ", exactText(fy), " ", exactText(cy),
                   "\n0 0 1\n"));
}

}  // namespace tsdf
