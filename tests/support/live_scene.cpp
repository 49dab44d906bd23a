#include "support/live_scene.h"

#include <cmath>

#include "volume/frames/frame_size.h"

namespace tsdf {
namespace {

constexpr double kFloorM = 0.013;
constexpr double kWallM = 3.42;
constexpr double kBallRadiusM = 0.3;

}  // namespace

Scene liveScene() {
  return {{Shape::Kind::kBox, {0, 0, kFloorM - 1}, {20, 20, 1}, makeRgba(200, 100, 0)},
          {Shape::Kind::kBox, {kWallM + 1, 0, 0}, {1, 20, 20}, makeRgba(0, 100, 200)},
          {Shape::Kind::kBall, kLiveBallM, {kBallRadiusM, kBallRadiusM, kBallRadiusM}}};
}

double trueDistanceM(Double3 point_m) {
  return std::min(
      {point_m.z - kFloorM, kWallM - point_m.x, length(point_m - kLiveBallM) - kBallRadiusM});
}

Shot liveShot(const Scene& scene, int view) {
  const int lap = view / 13;
  const Double3 eye_m{kLiveBallM.x - 1.5 * std::cos(view * 0.5),
                      kLiveBallM.y + 1.5 * std::sin(view * 0.5), 0.4 + 0.9 * lap};
  return takeShot(scene, {{160, 160, 159.5, 119.5}, 320, 240},
                  lookAt(eye_m, kLiveBallM, {0, 0, 1}));
}

void fuseShot(Map& map, const Shot& shot, Pass pass) {
  DepthFrame frame = shot.frame();
  frame.range.max_m = 3.6;
  map.integrate({&frame, 1}, pass);
}

std::vector<Float3> pointsOf(const Shot& shot) {
  std::vector<Float3> points_m;
  forEachReadingOnGrid(shot.frame(), 2, [&](int column, int row, double depth_m) {
    points_m.push_back((rayOf(shot.camera.intrinsics, column, row) * depth_m).as<float>());
  });
  return points_m;
}

ScanFrame scanOf(const std::vector<Float3>& points_m, const Pose& world_from_sensor) {
  ScanFrame scan;
  scan.points_m = points_m.data();
  scan.count = points_m.size();
  scan.range.max_m = 3.6;
  scan.world_from_sensor = world_from_sensor;
  return scan;
}

std::vector<Clearance> clearanceOf(Map& map, const std::vector<Double3>& points_m,
                                   const ClearanceOptions& options, bool refines) {
  std::vector<Clearance> answers(points_m.size());
  map.clearance({{points_m.data(), true, points_m.size()}, answers.data()}, options, {}, refines);
  return answers;
}

void changeLiveMap(Map& map, int step) {
  const Shot shot = liveShot(liveScene(), step);
  const std::vector<Float3> points_m = pointsOf(shot);
  const ScanFrame scan = scanOf(points_m, shot.world_from_camera);
  switch (step) {
    case 2:
      return fuseShot(map, liveShot(liveScene(), 0), Pass::kRemove);
    case 3:
      return map.integrate({&scan, 1});
    case 4:
      return map.erase({{1.2, 0.1, 0.45}, {1.35, 0.3, 0.6}});
    case 5:
      return map.limitWeight(1.5);
    case 6:
      return map.flush();
    case 8:
      return map.fade(0.02);
    case 9:
      return map.crop({{0.8, -1, -1}, {2.4, 0.7, 2}});
    case 11:
      return map.clear();
    default:
      return fuseShot(map, shot);
  }
}

}  // namespace tsdf
