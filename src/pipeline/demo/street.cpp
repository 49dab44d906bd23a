#include "pipeline/demo/street.h"

#include <numbers>

#include "base/file.h"
#include "base/parallel.h"
#include "base/random.h"
#include "pipeline/demo/depth_camera.h"

namespace tsdf {
namespace {

using enum Shape::Kind;

void addPlot(Scene& scene, double x, double side, Random& random) {
  const double front = 9 + random.uniform(0, 2);
  const double height = random.uniform(4, 9);
  scene.add({kBox,
             {x, side * (front + 4), height / 2},
             {random.uniform(3.5, 4.9), 4, height / 2},
             kUncoloredSurface,
             random.uniform(-0.06, 0.06)});
  scene.add({kCylinder, {x + 4, side * 6.2, 2.5}, {0.1, 0.1, 2.5}});
  if (random.integer(0, 2) > 0) {
    const Double3 car{x + random.uniform(-2, 2), side * 4.2, 0};
    const double yaw = random.uniform(-0.1, 0.1);
    scene.add({kBox, car + Double3{0, 0, 0.55}, {2.1, 0.87, 0.36}, kUncoloredSurface, yaw});
    scene.add({kBox, car + Double3{-0.2, 0, 1.17}, {1.1, 0.78, 0.27}, kUncoloredSurface, yaw});
  } else {
    scene.add({kCylinder, {x, side * 7, 1.3}, {0.22, 0.22, 1.3}});
    scene.add({kBall, {x, side * 7, 3.6}, {1.5, 1.5, 1.3}});
  }
}

Pose sensorAt(double share_of_drive) {
  const double x = -20 + 40 * share_of_drive;
  const double half_yaw = 0.04 * std::cos(x / 6);
  return {
      Quaternion{std::cos(half_yaw), {0.004 * std::sin(x), 0.004 * std::cos(x), std::sin(half_yaw)}}
          .rotation(),
      {x, 0.5 * std::sin(x / 6), 1.8}};
}

}  // namespace

Scene street() {
  Scene scene{{kBox, {0, 0, -0.487}, {36, 20, 0.5}}};
  Random random(7);
  for (const double side : {-1.0, 1.0}) {
    scene.add({kBox, {0, side * 8.03, 0.06}, {36, 2.5, 0.1}});
    for (int plot = -3; plot <= 3; ++plot) addPlot(scene, 10.0 * plot, side, random);
  }
  return scene;
}

Cloud sweepLidar(const Scene& scene, const Pose& world_from_sensor, uint64_t seed, int columns) {
  constexpr int kBeams = 64;
  constexpr double kDegree = std::numbers::pi / 180;
  Random random(seed);
  Cloud cloud;
  for (int beam = 0; beam < kBeams; ++beam) {
    const double elevation = (-22.5 + 37.5 * beam / (kBeams - 1)) * kDegree;
    for (int column = 0; column < columns; ++column) {
      const double azimuth = 360 * kDegree * column / columns;
      const Double3 ray{std::cos(elevation) * std::cos(azimuth),
                        std::cos(elevation) * std::sin(azimuth), std::sin(elevation)};
      const auto hit =
          scene.trace(world_from_sensor.translation_m, world_from_sensor.rotation * ray);
      if (hit) cloud.points.push_back(ray * (hit->along + 0.02 * random.noise()));
    }
  }
  return cloud;
}

void writePcd(const Path& file, const std::vector<Double3>& points_m) {
  std::string bytes = concat(
      "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH ", points_m.size(),
      "\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS ", points_m.size(), "\nDATA binary\n");
  for (const Double3& point_m : points_m) {
    const Float3 stored = point_m.as<float>();
    bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored);
  }
  writeFile(file, bytes);
}

void writeStreetDataset(const Path& folder, size_t scans, int columns) {
  const Scene scene = street();
  std::filesystem::create_directories(folder / "scans");
  std::vector<std::string> poses(scans);
  parallelForWithOrderedErrors(scans, [&](size_t i) {
    const Pose pose = sensorAt((static_cast<double>(i) + 0.5) / static_cast<double>(scans));
    poses[i] = matrixText(pose);
    writePcd(folder / "scans" / concat(i, ".pcd"), sweepLidar(scene, pose, i, columns).points);
  });
  writeFile(folder / "poses.txt", join(poses, "\n"));
}

}  // namespace tsdf
