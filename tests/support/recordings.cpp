#include "support/recordings.h"

#include "base/parallel.h"
#include "pipeline/demo/patterns.h"
#include "pipeline/demo/room.h"
#include "pipeline/demo/street.h"
#include "slam/twist.h"

namespace tsdf {

Pose stepInRoom(double step) {
  const double angle = 0.07 * step;
  const Double3 outward{std::cos(angle), std::sin(angle), 0};
  return lookAt(outward * 1.3 + Double3{0, -0.2, 1.5 + 0.1 * std::sin(3 * angle)}, outward * -0.7,
                {0, 0, 1});
}

std::vector<Shot> shotsOf(const Scene& scene, const std::vector<Pose>& poses, bool exact) {
  std::vector<Shot> shots(poses.size());
  parallelFor(shots.size(), [&](size_t i) {
    shots[i] = takeShot(scene, kHandCamera, poses[i], exact ? std::nullopt : std::optional(i));
  });
  return shots;
}

std::vector<Shot> walkInRoom(int steps, bool exact) {
  std::vector<Pose> poses(steps);
  for (int step = 0; step < steps; ++step) poses[step] = stepInRoom(step);
  return shotsOf(furnishedRoom(), poses, exact);
}

std::vector<Shot> walkPastPerson() {
  std::vector<Shot> shots(90);
  parallelFor(shots.size(), [&](size_t i) {
    const Pose pose = stepInRoom(static_cast<double>(i) / 4);
    const Double3 place_m = pose * Double3{(static_cast<double>(i) - 45) / 25, 0, 1.1};
    Scene scene = furnishedRoom();
    scene.add({Shape::Kind::kCylinder,
               {place_m.x, place_m.y, 0.75},
               {0.17, 0.17, 0.75},
               makeRgba(200, 90, 60),
               0,
               0,
               plaid});
    shots[i] = takeShot(scene, kHandCamera, pose, i);
  });
  return shots;
}

std::vector<Pose> sidewaysAlong(Double3 start_m, Double3 step_m, Double3 facing, int count) {
  std::vector<Pose> poses(count);
  for (int i = 0; i < count; ++i) {
    const Double3 eye_m = start_m + step_m * (i + 0.5 * std::sin(i));
    poses[i] = lookAt(eye_m, eye_m + facing, {0, 0, 1});
  }
  return poses;
}

Scene bareCorridor() {
  Scene corridor;
  for (const double side : {-1.0, 1.0}) {
    corridor.add({Shape::Kind::kBox, {side * 1.5, 0, 0}, {0.5, 90, 3}});
    corridor.add({Shape::Kind::kBox, {0, 0, side * 1.7}, {3, 90, 0.5}});
  }
  return corridor;
}

std::vector<Pose> posesOf(const std::vector<Shot>& shots) {
  std::vector<Pose> poses(shots.size());
  std::ranges::transform(shots, poses.begin(), &Shot::world_from_camera);
  return poses;
}

std::vector<Float3> scanOf(const Scene& scene, const Pose& pose, uint64_t seed, int columns) {
  std::vector<Float3> points_m;
  for (const Double3& point_m : sweepLidar(scene, pose, seed, columns).points)
    points_m.push_back(point_m.as<float>());
  return points_m;
}

double gapM(const Pose& a, const Pose& b) { return displacementM(a, b, 1); }

}  // namespace tsdf
