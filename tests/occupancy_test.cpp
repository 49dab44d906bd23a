#include "analysis/occupancy/floor_plan.h"
#include "api/volume_state.h"
#include "base/parallel.h"
#include "io/image/image_file.h"
#include "pipeline/demo/street.h"
#include "support/live_scene.h"
#include "support/program.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

using enum Occupancy;

TSDF_ON_EACH_BACKEND(OccupancyMaps);

constexpr Camera kRobotCamera{{130, 130, 99.5, 74.5}, 200, 150};
constexpr Double3 kAhead{1, 0, -0.3};
constexpr Double3 kBack{-1, 0, -0.3};

Shape boxOf(Double3 least_m, Double3 greatest_m) {
  return {Shape::Kind::kBox, (least_m + greatest_m) * 0.5, (greatest_m - least_m) * 0.5};
}

/// Its top is at 0.
Shape floorUpTo(double x_m = 20) { return boxOf({-20, -20, -2}, {x_m, 20, 0}); }

Shape poleAt(double x_m, double y_m) {
  return {Shape::Kind::kCylinder, {x_m, y_m, 0.6}, {0.015, 0.015, 0.6}};
}

/// Even steps from one place to another, all with one direction of view.
std::vector<Pose> drive(Double3 from_m, Double3 to_m, Double3 view, int frames) {
  std::vector<Pose> poses;
  for (int i = 0; i < frames; ++i) {
    const Double3 eye_m = from_m + (to_m - from_m) * (i / std::max(frames - 1.0, 1.0));
    poses.push_back(lookAt(eye_m, eye_m + view, {0, 0, 1}));
  }
  return poses;
}

/// A simulated robot's volume. Its scenes have z up, and `world_from_scene` places them.
class Robot {
 public:
  explicit Robot(BackendKind backend = BackendKind::kCpu, const Pose& world_from_scene = {},
                 const VolumeSettings& settings = kLiveSettings)
      : map(settings, {backend}), world_from_scene_(world_from_scene) {}

  void fuse(Shot shot) {
    shot.world_from_camera = world_from_scene_ * shot.world_from_camera;
    DepthFrame frame = shot.frame(false);
    frame.range.max_m = 4;
    map.integrate({&frame, 1});
  }
  void look(const Scene& scene, const std::vector<Pose>& poses) {
    for (const Pose& pose : poses) fuse(takeShot(scene, kRobotCamera, pose, ++frames_));
  }
  /// A LiDAR stops every 25 cm along x.
  void sweep(const Scene& scene, Double3 from_m, int stops, bool sees_behind = true) {
    for (int i = 0; i < stops; ++i) {
      const Pose pose = shiftedBy(from_m + Double3{0.25 * i, 0, 0});
      const Cloud cloud = sweepLidar(scene, pose, ++frames_, 512);
      std::vector<Float3> points_m;
      for (const Double3& point_m : cloud.points) {
        if (sees_behind || point_m.x > 0) points_m.push_back(point_m.as<float>());
      }
      const std::string label = toText(frames_);
      ScanFrame scan = scanOf(points_m, world_from_scene_ * pose);
      scan.range.max_m = 6;
      scan.label = label;
      map.integrate({&scan, 1});
    }
  }

  void plan(const OccupancyOptions& options = {}) {
    above = FloorPlan(fieldOf(map), options, {}).whole({});
  }
  /// The state of the cell that holds a point of the scene's floor.
  [[nodiscard]] Occupancy at(double x_m, double y_m) const {
    const Double3 in_map_m =
        poseOf(above.map_from_world) * (world_from_scene_ * Double3{x_m, y_m, 0});
    const double column = std::floor((in_map_m.x - above.origin_m[0]) / above.resolution_m);
    const double row = std::floor((in_map_m.y - above.origin_m[1]) / above.resolution_m);
    if (column < 0 || row < 0 || column >= above.width || row >= above.height) return kUnknown;
    return above.cells[static_cast<size_t>(row * above.width + column)];
  }
  /// The share of a rectangle's cells that have that state.
  [[nodiscard]] double share(Occupancy state, double x0_m, double y0_m, double x1_m,
                             double y1_m) const {
    constexpr double kStepM = 0.025;
    const auto columns = static_cast<int>(std::round((x1_m - x0_m) / kStepM));
    const auto rows = static_cast<int>(std::round((y1_m - y0_m) / kStepM));
    int count = 0;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column)
        count += at(x0_m + (column + 0.5) * kStepM, y0_m + (row + 0.5) * kStepM) == state ? 1 : 0;
    }
    return 1.0 * count / (columns * rows);
  }

  Map map;
  OccupancyMap above;

 private:
  Pose world_from_scene_;
  uint64_t frames_ = 0;
};

TEST_P(OccupancyMaps, NoneOfADropIsFreeAndItsRimIsOccupied) {
  const Scene scene{floorUpTo(3), boxOf({-20, -20, -2}, {20, 20, -0.6})};
  // A robot stops short of the edge, another well before it, and a hand reaches out over it.
  for (const Double3 end_m : {Double3{2.4, 0, 0.5}, {1.6, 0, 0.6}, {3.3, 0, 1.4}}) {
    Robot robot(GetParam());
    robot.look(scene, drive({-2, 0, end_m.z}, end_m, kAhead, 24));
    robot.plan();
    EXPECT_EQ(robot.share(kFree, 3, -4, 8, 4), 0) << end_m.x;
    EXPECT_GT(robot.share(kFree, 0.5, -0.3, 2.7, 0.3), 0.98) << end_m.x;
    for (int row = -6; row < 6; ++row)
      EXPECT_GT(robot.share(kOccupied, 2.9, 0.05 * row, 3.3, 0.05 * (row + 1)), 0) << end_m.x;
  }
}

TEST(OccupancyMap, NoDropIsFreeHoweverItLiesInTheGridAndIsApproached) {
  const Scene scene{floorUpTo(3), boxOf({-20, -20, -2}, {20, 20, -0.6})};
  Random random(7);
  for (int trial = 0; trial < 16; ++trial) {
    const Pose world_from_scene{
        smallRotation({0, trial % 3 == 0 ? random.uniform(0.2, 0.6) : 0, random.uniform(-1, 1)}),
        {random.uniform(0, 1), 0, random.uniform(0, 1)}};
    VolumeSettings settings = kLiveSettings;
    if (trial % 4 == 1) settings.weighting = Weighting::kConstant;
    Robot robot(BackendKind::kCpu, world_from_scene, settings);
    const Double3 end_m{random.uniform(0.5, 2.8), 0, random.uniform(0.3, 1.5)};
    for (const Pose& pose : drive({-1, 0, end_m.z}, end_m, kAhead, 10))
      trial % 2 == 0 ? robot.look(scene, {pose}) : robot.fuse(takeShot(scene, kRobotCamera, pose));
    robot.plan();
    // A cell that the edge crosses has ground too.
    EXPECT_EQ(robot.share(kFree, 3.05, -3, 6, 3), 0) << trial;
  }
}

TEST_P(OccupancyMaps, ALidarShowsTheDropAndThePolesToo) {
  Scene scene{floorUpTo(4), boxOf({-20, -20, -2}, {20, 20, -0.6})};
  for (int i = 0; i < 5; ++i) scene.add(poleAt(0.5 + 0.61 * i, 1 + 0.013 * i));
  Robot robot(GetParam());
  robot.sweep(scene, {0, 0, 0.5}, 12);
  robot.plan();
  EXPECT_EQ(robot.share(kFree, 4.05, -4, 8, 4), 0);
  EXPECT_GT(robot.share(kFree, 1, -0.5, 3.7, 0.5), 0.95);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(robot.at(0.5 + 0.61 * i, 1 + 0.013 * i), kOccupied) << i;
}

TEST_P(OccupancyMaps, ARampThatTheRobotDrivesUpIsFreeAndABoxOnItIsNot) {
  constexpr double kSlope = 1.0 / 12;
  const Pose scene_from_ramp{smallRotation({0, -kSlope, 0}), {}};
  const Scene level{floorUpTo()};
  const Scene ramp{boxOf({-1, -20, -2}, {20, 20, 0}), boxOf({6, 0.7, 0}, {6.4, 1.1, 0.2})};
  Robot robot(GetParam());
  for (int i = 0; i < 40; ++i) {
    const Double3 eye_m{-3 + 0.25 * i, 0, 0.5 + kSlope * std::max(-3 + 0.25 * i, 0.0)};
    const Pose pose = lookAt(eye_m, eye_m + kAhead, {0, 0, 1});
    Shot shot = takeShot(level, kRobotCamera, pose, i);
    const Shot other = takeShot(ramp, kRobotCamera, scene_from_ramp.inverse() * pose, i);
    for (int pixel = 0; pixel < kRobotCamera.width * kRobotCamera.height; ++pixel) {
      uint16_t& depth_mm = shot.depth_mm.data<uint16_t>()[pixel];
      const uint16_t other_mm = other.depth_mm.data<uint16_t>()[pixel];
      if (other_mm != 0 && (depth_mm == 0 || other_mm < depth_mm)) depth_mm = other_mm;
    }
    robot.fuse(std::move(shot));
  }
  robot.plan();
  EXPECT_EQ(robot.above.map_from_world.rows[2][2], 1);
  EXPECT_GT(robot.share(kFree, -1, -0.6, 8, 0.6), 0.99);
  EXPECT_EQ(robot.share(kFree, 6, 0.7, 6.35, 1.1), 0);
  EXPECT_EQ(robot.at(6.02, 0.9), kOccupied);
}

TEST_P(OccupancyMaps, EveryThinPoleHoldsItsCellAndItsClearance) {
  std::vector<Double3> poles_m;
  Scene scene{floorUpTo(), boxOf({-20, 2, 0}, {20, 3, 3}), boxOf({-20, -3, 0}, {20, -2, 3})};
  for (int i = 0; i < 10; ++i) {
    poles_m.push_back({0.502 + 0.505 * i, (i % 2 * 2 - 1) * (0.601 + 0.011 * i), 0.42});
    scene.add(poleAt(poles_m.back().x, poles_m.back().y));
  }
  Robot robot(GetParam());
  robot.look(scene, drive({-2, 0, 0.5}, {6, 0, 0.5}, kAhead, 40));
  robot.look(scene, drive({8, 0, 0.5}, {0, 0, 0.5}, kBack, 40));
  robot.plan();
  for (const Double3 pole_m : poles_m) {
    EXPECT_EQ(robot.at(pole_m.x, pole_m.y), kOccupied) << pole_m.x;
    const Double3 aisle_m = pole_m * 0.5 + Double3{pole_m.x, 0, pole_m.z} * 0.5;
    EXPECT_LT(clearanceOf(robot.map, {pole_m})[0].distance_m, 0.025) << pole_m.x;
    EXPECT_NEAR(clearanceOf(robot.map, {aisle_m})[0].distance_m, std::fabs(pole_m.y) / 2 - 0.015,
                0.08);
  }
  EXPECT_EQ(robot.share(kFree, 0, -0.4, 6, 0.4), 1);
}

TEST_P(OccupancyMaps, APoleStraightAheadBetweenTheVoxelsStaysInALiveMap) {
  const Scene scene{floorUpTo(), boxOf({3.5, -20, 0}, {4, 20, 3}), poleAt(2.01, 0.001)};
  Robot robot(GetParam());
  for (const Pose& pose : drive({0, 0, 0.5}, {1.2, 0, 0.5}, kAhead, 20)) {
    robot.look(scene, {pose});
    robot.map.limitWeight(4);
  }
  robot.plan();
  EXPECT_EQ(robot.at(2.01, 0.001), kOccupied);
  EXPECT_NEAR(clearanceOf(robot.map, {{1.7, 0, 0.45}})[0].distance_m, 0.295, 0.06);
}

/// A wall from x = 0 to 0.1, with or without a tall opening.
Scene wallBetweenRooms(bool is_open) {
  if (!is_open) return {floorUpTo(), boxOf({0, -5, 0}, {0.1, 5, 3})};
  return {floorUpTo(), boxOf({0, -5, 0}, {0.1, -0.5, 3}), boxOf({0, 0.5, 0}, {0.1, 5, 3}),
          boxOf({0, -5, 2}, {0.1, 5, 3}), boxOf({3, -5, 0}, {3.1, 5, 3})};
}

TEST_P(OccupancyMaps, AWallWithAMirrorIsWholeHoweverLongTheMirrorWasWatched) {
  Robot robot(GetParam());
  robot.look(wallBetweenRooms(false), drive({2.2, -0.8, 0.9}, {1.6, 0.8, 0.9}, kBack, 6));
  for (int round = 1; round <= 8; ++round) {
    // A mirror looks like an opening into a room.
    robot.look(wallBetweenRooms(true), drive({-2.2, -0.4, 0.9}, {-1.6, 0.4, 0.9}, kAhead, 12));
    if (round == 1) {
      EXPECT_LT(clearanceOf(robot.map, {{0.4, 0, 0.8}})[0].distance_m, 0.4);
    }
    robot.plan();
    for (int row = -20; row < 20; ++row)
      EXPECT_GT(robot.share(kOccupied, -0.05, 0.05 * row, 0.15, 0.05 * (row + 1)), 0)
          << round << " " << row;
    EXPECT_EQ(robot.share(kFree, -0.7, -0.4, -0.25, 0.4), 1) << round;
  }
}

TEST(OccupancyMap, ADoorThatOpenedAndABoxThatLeftAreGone) {
  Scene before = wallBetweenRooms(false);
  before.add(boxOf({-0.9, 0.6, 0}, {-0.6, 1, 1}));
  Robot robot;
  robot.look(before, drive({-3, 0, 0.9}, {-2.5, 0, 0.9}, kAhead, 6));
  robot.plan();
  EXPECT_EQ(robot.at(0.02, 0), kOccupied);
  EXPECT_EQ(robot.at(-0.88, 0.8), kOccupied);
  robot.look(wallBetweenRooms(true), drive({-3, 0, 0.9}, {-2, 0, 0.9}, {1, 0, -0.1}, 36));
  robot.look(wallBetweenRooms(true), drive({-2, 0, 0.9}, {1, 0, 0.9}, kAhead, 12));
  robot.plan();
  EXPECT_EQ(robot.share(kFree, -0.2, -0.3, 0.4, 0.3), 1);
  EXPECT_EQ(robot.share(kFree, -1, 0.6, -0.4, 1), 1);
  EXPECT_GT(clearanceOf(robot.map, {{-0.88, 0.8, 0.7}})[0].distance_m, 0.6);
}

TEST(OccupancyMap, TheRobotsStepAndHeightDecideWhereItCanGo) {
  const Scene scene{floorUpTo(), boxOf({2, -5, 0}, {6, 5, 0.15}),
                    boxOf({0.5, 0.5, 0.7}, {1.5, 1.2, 0.75})};
  Robot robot;
  robot.look(scene, drive({-3, 0, 1}, {1, 0, 1}, kAhead, 20));
  robot.plan();
  EXPECT_EQ(robot.share(kFree, 2, -1, 4, 1), 0);
  EXPECT_EQ(robot.at(2.03, 0), kOccupied);
  EXPECT_EQ(robot.at(0.8, 0.8), kOccupied);
  robot.plan({.max_height_m = 0.4, .max_step_m = 0.2});
  EXPECT_EQ(robot.share(kFree, 1.5, -0.3, 3.5, 0.3), 1);
  EXPECT_EQ(robot.at(0.8, 0.8), kFree);
}

TEST(OccupancyMap, AKerbDownAndATrenchStopTheRobotAlthoughFusingBlursThem) {
  const Shape wall = boxOf({5, -20, -2}, {6, 20, 3});
  const Scene kerb{floorUpTo(2.52), boxOf({-20, -20, -2}, {20, 20, -0.15}), wall};
  const Scene trench{floorUpTo(2.52), boxOf({2.82, -20, -2}, {20, 20, 0}),
                     boxOf({-20, -20, -2}, {20, 20, -0.5}), wall};
  for (const double height_m : {0.4, 1.2}) {
    for (const double voxel_m : {0.05, 0.1}) {
      for (const Scene* scene : {&kerb, &trench}) {
        SCOPED_TRACE(concat(height_m, " ", voxel_m, scene == &kerb ? " kerb" : " trench"));
        Robot robot(BackendKind::kCpu, {}, {.voxel_size_m = voxel_m, .free_space = true});
        robot.look(*scene, drive({-1.5, 0, height_m}, {1.7, 0, height_m}, kAhead, 12));
        robot.plan();
        EXPECT_EQ(robot.share(kFree, 2.6, -1, 4, 1), 0);
        EXPECT_GT(robot.share(kFree, 0.5, -0.3, 1.9, 0.3), 0.98);
      }
    }
  }
}

TEST_P(OccupancyMaps, ATableTopThatALidarOnlyGrazesIsAnObstacle) {
  const Scene scene{floorUpTo(), boxOf({2.52, -0.7, 0.72}, {3.4, 0.7, 0.745}),
                    boxOf({5, -20, 0}, {6, 20, 3})};
  Robot robot(GetParam(), {}, {.voxel_size_m = 0.1, .free_space = true});
  robot.sweep(scene, {-1.5, 0, 0.6}, 14);
  robot.plan();
  EXPECT_EQ(robot.share(kOccupied, 2.5, -0.6, 2.6, 0.6), 1);
  EXPECT_LT(clearanceOf(robot.map, {{2.2, 0, 0.73}})[0].distance_m, 0.4);
}

TEST(OccupancyMap, ACameraOnItsSideTellsTheFloorFromALargerCeilingByItsFurniture) {
  const Scene scene{floorUpTo(), boxOf({-20, -20, 2.4}, {20, 20, 3}),
                    boxOf({4, -20, 0}, {5, 20, 3}), boxOf({2.5, -0.8, 0}, {3.5, 0.2, 0.75})};
  for (const double side : {1.0, -1.0}) {
    const Pose roll{{{0, -side, 0}, {side, 0, 0}, {0, 0, 1}}, {}};
    const std::vector<Pose> poses = drive({-1, 0, 1.5}, {0.5, 1, 1.5}, {1, 0, 0.05}, 8);
    const Pose first_from_scene = (poses[0] * roll).inverse();
    Robot robot(BackendKind::kCpu, first_from_scene);
    for (const Pose& pose : poses) robot.look(scene, {pose * roll});
    robot.plan();
    EXPECT_GT((poseOf(robot.above.map_from_world) * first_from_scene).rotation.z.z, 0.99) << side;
  }
}

TEST(OccupancyMap, GroundThatWasNotSeenOrCannotBeReachedIsNotFree) {
  // The sensor gets nothing back from the floor between 1 and 1.5 m, and looks over a low wall.
  const Scene scene{floorUpTo(1), boxOf({1.5, -20, -2}, {20, 20, 0}),
                    boxOf({-20, 0.6, 0}, {20, 0.7, 0.3}), boxOf({4, -20, 0}, {5, 20, 3})};
  Robot robot;
  for (const Pose& pose : drive({-4, 0, 1.2}, {0.5, 0, 1.2}, kAhead, 20)) {
    Shot shot = takeShot(scene, kRobotCamera, pose);
    for (int pixel = 0; pixel < kRobotCamera.width * kRobotCamera.height; ++pixel) {
      uint16_t& depth_mm = shot.depth_mm.data<uint16_t>()[pixel];
      const auto row = pixel / kRobotCamera.width;
      const Double3 ray = rayOf(kRobotCamera.intrinsics, pixel % kRobotCamera.width, row);
      if ((pose * (ray * (depth_mm / 1000.0))).z < -0.01) depth_mm = 0;
    }
    robot.fuse(std::move(shot));
  }
  robot.plan();
  EXPECT_EQ(robot.share(kFree, -1, -0.4, 0.9, 0.4), 1);
  EXPECT_EQ(robot.share(kUnknown, 1, -0.4, 3.5, 0.4), 1);
  EXPECT_EQ(robot.share(kFree, -2, 0.6, 1, 3), 0);
}

TEST(OccupancyMap, OnlyAVehicleVouchesForTheGroundInItsBlindStart) {
  for (const double sway_m : {0.0, 0.15}) {
    Robot robot(BackendKind::kCpu, {}, {.voxel_size_m = 0.1, .free_space = true});
    for (int stop = 0; stop < 20; ++stop)
      robot.sweep({floorUpTo()}, {0.25 * stop, 0, 1 + stop % 2 * sway_m}, 1, false);
    robot.plan();
    EXPECT_EQ(robot.at(0.5, 0), sway_m == 0 ? kFree : kUnknown);
    EXPECT_NE(robot.at(0.5, 0.6), kFree);
  }
}

Scene yard() {
  return {floorUpTo(), boxOf({3, -5, 0}, {3.2, 5, 2.5}), boxOf({-5, 1.5, 0}, {5, 1.7, 2.5}),
          boxOf({1.5, -1, 0}, {2, -0.5, 0.5})};
}

TEST(OccupancyMap, IsLevelAndTheSameWhateverTheWorldAndTheWayThatTheCameraIsHeld) {
  const std::vector<Pose> upright = drive({-2, 0, 1.2}, {1, 0, 1.2}, {1, 0.1, -0.6}, 12);
  const Pose y_up{{{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}, {}};
  const Pose on_its_side{{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}, {}};
  // Walls seldom line up with the axes of a world that knows gravity.
  const Pose turned{smallRotation({0, 0, 0.4}), {}};
  Random random(5);
  const std::pair<Pose, Pose> worlds_and_rolls[] = {
      {y_up, {}},
      {{{{1, 0, 0}, {0, -1, 0}, {0, 0, -1}}, {}}, {}},
      {{{{0, 0, 1}, {0, 1, 0}, {-1, 0, 0}}, {}}, {}},
      {shiftedBy({0, 0, -4}), {}},
      {shiftedBy({494428.61, 4877455.58, 131.57}), {}},
      {upright[0].inverse(), {}},
      {randomPose(random, 50), {}},
      {randomPose(random, 50), {}},
      {turned, on_its_side},
      {y_up * turned, on_its_side},
      {turned, on_its_side * on_its_side}};
  for (const auto& [world_from_scene, roll] : worlds_and_rolls) {
    SCOPED_TRACE(matrixText(world_from_scene) + matrixText(roll));
    Robot robot(BackendKind::kCpu, world_from_scene);
    for (const Pose& pose : upright) robot.look(yard(), {pose * roll});
    robot.plan();
    EXPECT_GT((poseOf(robot.above.map_from_world) * world_from_scene).rotation.z.z, std::cos(0.01));
    EXPECT_GT(robot.share(kFree, 0, -0.3, 2.7, 0.6), 0.98);
    EXPECT_EQ(robot.share(kFree, 1.55, -0.95, 1.95, -0.55), 0);
    EXPECT_GT(robot.share(kOccupied, 3, -0.3, 3.05, 0.6), 0.8);
  }
}

TEST_P(OccupancyMaps, HaveTheSameBitsOnEveryBackEnd) {
  Scene scene = yard();
  scene.add(poleAt(1, 0.3));
  Robot robot(GetParam());
  Robot on_cpu;
  for (Robot* each : {&robot, &on_cpu}) {
    each->look(scene, drive({-2, 0, 0.6}, {0, 0, 0.6}, kAhead, 8));
    each->look(yard(), drive({-2, 0, 0.6}, {0, 0, 0.6}, kAhead, 8));
  }
  robot.plan();
  withThreads(1, [&] { on_cpu.plan(); });
  EXPECT_EQ(digestsOf(robot.map), digestsOf(on_cpu.map));
  EXPECT_EQ(robot.above.cells, on_cpu.above.cells);
  EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(robot.above.ground_m)),
                                 std::as_bytes(std::span(on_cpu.above.ground_m))));
  // The pole is outvoted by now, and only held.
  const Clearance pole = clearanceOf(robot.map, {{1.02, 0.32, 0.42}})[0];
  EXPECT_EQ(pole.state, kOccupied);
  EXPECT_EQ(pole.distance_m, clearanceOf(on_cpu.map, {{1.02, 0.32, 0.42}})[0].distance_m);
}

TEST(OccupancyMap, DistancesAreThoseThatBruteForceGives) {
  Random random(1);
  OccupancyMap map{37, 23, 0.25, {}, {}};
  for (int i = 0; i < map.width * map.height; ++i) {
    const double draw = random.uniform(0, 1);
    map.cells.push_back(draw < 0.01                         ? kUnknown
                        : draw < 0.03 || i % map.width > 30 ? kOccupied
                                                            : kFree);
  }
  for (const bool to_unknown : {true, false}) {
    const auto is_obstacle = [&](int x, int y) {
      const bool is_inside = x >= 0 && y >= 0 && x < map.width && y < map.height;
      const Occupancy cell = is_inside ? map.cells[y * map.width + x] : kUnknown;
      return cell == kOccupied || (to_unknown && cell == kUnknown);
    };
    const std::vector<float> distances_m = map.distances({1.5, to_unknown});
    for (int i = 0; i < map.width * map.height; ++i) {
      const int x = i % map.width;
      const int y = i / map.width;
      double least = 100;
      for (int other_y = -1; other_y <= map.height; ++other_y) {
        for (int other_x = -1; other_x <= map.width; ++other_x) {
          if (is_obstacle(other_x, other_y) != is_obstacle(x, y))
            least = std::min(least, std::hypot(other_x - x, other_y - y));
        }
      }
      ASSERT_NEAR(distances_m[i],
                  std::min((least - 0.5) * 0.25, 1.5) * (is_obstacle(x, y) ? -1 : 1), 1e-6)
          << i;
    }
  }
  EXPECT_EQ((OccupancyMap{2, 1, 1, {}, {kFree, kFree}}.distances({2, false})),
            (std::vector{2.0F, 2.0F}));
  map.cells.pop_back();
  EXPECT_TRUE(mentions(errorOf([&] { (void)map.distances(); }), {"do not fill"}));
}

TEST(MapCommands, ARecordingGivesTheMapThatItsVolumeDoesWithItsFrameStated) {
  const Scratch scratch;
  std::vector<Shot> shots = shotsOf(yard(), drive({-2, 0, 1.2}, {1, 0, 1.2}, {1, 0, -0.5}, 12));
  // The poses are as tracking leaves them: in the frame of the first, pitched camera.
  const Pose first_from_scene = shots[0].world_from_camera.inverse();
  for (Shot& shot : shots) shot.world_from_camera = first_from_scene * shot.world_from_camera;
  writeShots(scratch / "in", shots);
  const Json made = run(scratch / "in", "-o", scratch / "a.yaml", "-o", scratch / "a.png",
                        "--volume", scratch / "a.tsdf", "--json")
                        .json();
  EXPECT_EQ(made["voxel_size"], 0.05);
  EXPECT_NEAR(made["up"][2].get<double>(), -0.5 / std::hypot(1, 0.5), 0.01);
  EXPECT_NEAR(made["sensor_height"].get<double>(), 1.2, 0.02);
  EXPECT_EQ(made["path_occupied"], 0);
  EXPECT_GT(made["free_cells"], 3000);
  EXPECT_TRUE(mentions(contentOf(scratch / "a.yaml"), {"map_from_world: [-0.85"}));

  const Outcome exported = run("export", scratch / "a.tsdf", "-o", scratch / "b.yaml");
  EXPECT_TRUE(mentions(
      exported.out, {"found from the floors", "the map's x is the world's", "m below the sensor"}));
  EXPECT_EQ(contentOf(scratch / "a.pgm"), contentOf(scratch / "b.pgm"));
  Image picture;
  readColorImage(scratch / "a.png", picture);
  const std::span pixels(picture.data<Rgba>(), size_t{1} * picture.width() * picture.height());
  for (const Rgba color : {makeRgba(254, 254, 254), makeRgba(0, 0, 0), makeRgba(0, 40, 255)})
    EXPECT_GT(std::ranges::count(pixels, color), 0) << color;
}

TEST(MapCommands, UpHasOneGrammarAndWhatCannotBeMappedIsRefused) {
  const Scratch scratch;
  const Path volume = scratch / "a.tsdf";
  const Path map = scratch / "a.yaml";
  ASSERT_EQ(run(sourcePath("data/room"), "--voxel", 0.1, "--free-space", "--volume", volume).status,
            0);
  for (const auto& [command, output] :
       {std::pair("export", "a.yaml"), {"mesh", "a.ply"}, {"render", "a.png"}}) {
    for (const char* up : {"z", "0,0.1,2", "none"})
      EXPECT_EQ(run(command, volume, "--up", up, "-o", scratch / output).status, 0)
          << command << up;
    for (const char* up : {"w", "0,0,0", "0,1"})
      EXPECT_TRUE(refused(run(command, volume, "--up", up, "-o", scratch / output),
                          {"--up", "-x, -y, -z"}));
  }
  const Json turned = run("mesh", volume, "--up", "-x", "-o", scratch / "a.ply", "--json").json();
  EXPECT_NEAR(turned["mesh_from_world"][0][2].get<double>(), -1, 0.01);
  EXPECT_TRUE(mentions(run("export", volume, "--up", "y", "-o", map).err, {"--up"}));
  EXPECT_TRUE(refused(run("export", volume, "--heights", "1,0.5", "-o", map), {"lower first"}));
  EXPECT_TRUE(refused(run("export", volume, "--max-step", 0.1, "-o", scratch / "a.npz"),
                      {"occupancy map"}));
  EXPECT_TRUE(refused(run(sourcePath("data/room"), "--carve", "-o", map), {"Leave out --carve"}));

  writeShots(scratch / "wall", listOf(wallShot()));
  EXPECT_TRUE(refused(run(scratch / "wall", "-o", map),
                      {"no ground was found", "--up", "`tsdf_fuse export`"}));
}

TEST(Upright, ARealTabletThatWasHeldOnItsSideGivesAnUprightPicture) {
  TSDF_NEEDS_REAL_DATA();
  const Scratch scratch;
  ASSERT_EQ(run(realData("arkit-room"), "--voxel", 0.05, "--no-color", "--frames", "::3",
                "--volume", scratch / "a.tsdf")
                .status,
            0);
  const Json view =
      run("render", scratch / "a.tsdf", "--width", 64, "-o", scratch / "a.png", "--json")
          .json()["world_from_camera"];
  EXPECT_NEAR(view[2][0].get<double>(), 0, 1e-9);
  EXPECT_LT(view[2][1].get<double>(), -0.5);
}

}  // namespace
}  // namespace tsdf
