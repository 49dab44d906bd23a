// Parts of a robot that are fixed in view are left out, and all else that keeps its depth stays.

#include <numbers>

#include "io/mesh/mesh_reader.h"
#include "pipeline/demo/room.h"
#include "pipeline/demo/street.h"
#include "pipeline/options/plan.h"
#include "support/program.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

using Kind = Shape::Kind;

/// A hall with crates on both sides of the way along x.
Scene warehouse() {
  Scene scene{{Kind::kBox, {0, 0, -0.5}, {30, 30, 0.5}}, {Kind::kBox, {12, 0, 2}, {0.1, 30, 2}}};
  Random random(4);
  for (int i = 0; i < 30; ++i) {
    const double aside_m = (i % 2 == 0 ? 1 : -1) * random.uniform(1.2, 2.2);
    scene.add({Kind::kBox,
               {0.35 * i - 1, aside_m, 0},
               {0.2, 0.3, random.uniform(0.5, 1.8)},
               0,
               random.uniform(0, 1)});
  }
  return scene;
}

/// Walls with a handrail and a few doors.
Scene corridor() {
  Scene scene{
      {Kind::kBox, {0, 0, -0.5}, {30, 3, 0.5}}, {Kind::kBox, {0, 0, 3}, {30, 3, 0.5}},
      {Kind::kBox, {0, -1.3, 1}, {30, 0.3, 2}}, {Kind::kBox, {0, -0.6, 0.6}, {30, 0.03, 0.03}},
      {Kind::kBox, {0, 2, 1}, {30, 0.3, 2}},    {Kind::kBox, {14, 0, 1}, {0.1, 3, 2}}};
  for (int i = 0; i < 6; ++i) scene.add({Kind::kBox, {2.7 * i, 1.3, 1}, {0.9, 0.3, 2}});
  return scene;
}

/// The robot drives along x, and weaves by so much.
std::vector<Pose> drive(int frames, double weave_rad) {
  std::vector<Pose> poses(frames);
  for (int i = 0; i < frames; ++i)
    poses[i] = {smallRotation({0, 0, weave_rad * std::sin(0.4 * i)}), {0.15 * i, 0, 0}};
  return poses;
}

/// Two tines and their carriage, in the robot's frame.
std::vector<Shape> fork() {
  return {{Kind::kBox, {0.7, 0.2, 0.3}, {0.5, 0.07, 0.02}},
          {Kind::kBox, {0.7, -0.2, 0.3}, {0.5, 0.07, 0.02}},
          {Kind::kBox, {0.35, 0, 0.45}, {0.06, 0.5, 0.08}}};
}

Scene carrying(Scene scene, const std::vector<Shape>& parts, const Pose& world_from_robot) {
  for (Shape part : parts) {
    const Double3 ahead = world_from_robot.rotation * Double3{1, 0, 0};
    scene.add({part.kind, world_from_robot * part.centre_m, part.half_size_m, 0,
               std::atan2(ahead.y, ahead.x)});
  }
  return scene;
}

Pose robotFromCamera() { return lookAt({0, 0, 0.8}, {1.5, 0, 0.1}, {0, 0, 1}); }

double shareOfFork() {
  const Scene behind{{Kind::kBall, {-9, 0, 0}, {1, 1, 1}}};
  const Shot shot = takeShot(carrying(behind, fork(), {}), kHandCamera, robotFromCamera());
  const std::span depths_mm(shot.depth_mm.data<uint16_t>(), shot.depth_mm.pixels());
  return 1 - static_cast<double>(std::ranges::count(depths_mm, 0)) /
                 static_cast<double>(depths_mm.size());
}

class FixedInView : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder); }

  void record(const Scene& scene, const std::vector<Pose>& path,
              const std::vector<Shape>& parts = {}) const {
    for (size_t i = 0; i < path.size(); ++i)
      writeShot(
          folder, i,
          takeShot(carrying(scene, parts, path[i]), kHandCamera, path[i] * robotFromCamera(), i));
  }

  void recordScans(const Scene& scene, const std::vector<Pose>& path,
                   const std::vector<Shape>& parts = {}) const {
    std::string poses;
    for (size_t i = 0; i < path.size(); ++i) {
      const Pose pose = path[i] * shiftedBy({0, 0, 0.9});
      writePcd(scratch / concat("in/scans/", i, ".pcd"),
               sweepLidar(carrying(scene, parts, path[i]), pose, i, 256).points);
      poses += matrixText(pose);
    }
    scratch.write("in/poses.txt", poses);
  }

  template <typename... Words>
  [[nodiscard]] Json partsWith(const Words&... words) const {
    return run("info", folder, "--json", words...).json()["datasets"][0]["fixed_parts"];
  }

  /// The vertices in the air over the robot's way, and on the floor.
  template <typename... Words>
  std::pair<int, int> trailAndFloor(const Words&... words) const {
    EXPECT_EQ(run(folder, "--voxel", 0.04, "-o", scratch / "a.ply", words...).status, 0);
    std::pair<int, int> counts;
    for (const Vertex& vertex : readMeshOrCloud(scratch / "a.ply").vertices) {
      const auto [x, y, z] = vertex.position_m;
      if (std::fabs(y) < 0.6 && x < 10) ++(z > 0.15 ? counts.first : counts.second);
    }
    return counts;
  }

  const Scratch scratch;
  const Path folder = scratch / "in";
};

TEST_F(FixedInView, AForkLeavesNoTrailAndTheFloorStays) {
  record(warehouse(), drive(24, 0.3));
  EXPECT_TRUE(partsWith().is_null());
  EXPECT_TRUE(partsWith("--track").is_null());
  EXPECT_EQ(run("info", folder, "--track").err, "");
  const int whole_floor = trailAndFloor().second;

  record(warehouse(), drive(24, 0.3), fork());
  EXPECT_NEAR(partsWith()["share"].get<double>(), shareOfFork(), 0.06);
  EXPECT_EQ(partsWith("--track"), partsWith());
  EXPECT_TRUE(mentions(run("info", folder).out, {"move with the sensor", "--keep-fixed-parts"}));
  EXPECT_GT(trailAndFloor("--keep-fixed-parts").first, 300);
  const auto [trail, floor] = trailAndFloor();
  EXPECT_EQ(trail, 0);
  EXPECT_GT(floor, 0.85 * whole_floor);
}

TEST_F(FixedInView, FramesForTrackingLackAForkThatNoPoseShows) {
  record(warehouse(), drive(24, 0.3), fork());
  for (int i = 0; i < 24; ++i)
    std::filesystem::remove(folder / concat("frame-0000", i / 10, i % 10, ".pose.txt"));
  FusionOptions options;
  options.inputs = {{folder}};
  options.track = options.inputs[0].dataset.track = true;
  const FusionPlan plan = planFusion(options);
  LoadedFrame loaded;
  loadFrame(plan.jobs[5], loaded);
  const std::span depths_mm(loaded.depth.data<uint16_t>(), loaded.depth.pixels());
  // The nearest floor is 0.95 m away.
  EXPECT_EQ(std::ranges::count_if(depths_mm, [](int mm) { return mm > 0 && mm < 900; }), 0);
  EXPECT_GT(std::ranges::count_if(depths_mm, [](int mm) { return mm > 0; }), 0.45 * 160 * 120);
}

TEST_F(FixedInView, TrackingFollowsTheSceneAndNotTheFork) {
  record(warehouse(), drive(24, 0.3), fork());
  const Outcome tracked =
      run(folder, "--track", "--voxel", 0.04, "--volume", scratch / "a.tsdf", "--json");
  EXPECT_EQ(tracked.number("frames_lost"), 0);
  EXPECT_LT(tracked.number("path_error"), 0.02);
}

TEST_F(FixedInView, PartsOfARunAddUpToTheWholeAlthoughTheRobotMostlyWaits) {
  std::vector<Pose> path = drive(24, 0.3);
  path.insert(path.begin(), 24, path[0]);
  record(warehouse(), path, fork());
  const auto digest_with = [&](const char* volume, const auto&... words) {
    return run(folder, "--voxel", 0.04, "--volume", scratch / volume, "--json", words...).digest();
  };
  EXPECT_EQ(trailAndFloor().first, 0);
  digest_with("parts.tsdf", "--frames", ":3");
  EXPECT_EQ(digest_with("parts.tsdf", "--frames", "3:", "--resume", scratch / "parts.tsdf"),
            digest_with("whole.tsdf"));
}

TEST_F(FixedInView, ACorridorKeepsItsWallsAndItsRailButNotTheFork) {
  record(corridor(), drive(24, 0));
  EXPECT_TRUE(partsWith().is_null());
  EXPECT_TRUE(partsWith("--track").is_null());
  EXPECT_EQ(run("info", folder, "--track").err, "");
  record(corridor(), drive(24, 0), fork());
  EXPECT_NEAR(partsWith()["share"].get<double>(), shareOfFork(), 0.06);
}

TEST_F(FixedInView, AStillCameraLosesNothingHoweverMuchPassesBehindAPost) {
  for (int i = 0; i < 16; ++i) {
    Shot shot = wallShot(3000, {}, kHandCamera);
    paint(shot, i * 37 % 100, 0, i * 37 % 100 + 60, 120, 1500 + 70 * i);
    paint(shot, 20, 40, 45, 120, 600);
    writeShot(folder, i, shot);
  }
  EXPECT_TRUE(partsWith().is_null());
  EXPECT_TRUE(partsWith("--track").is_null());
}

TEST_F(FixedInView, AColumnStaysInAnExactOrbit) {
  Scene scene = furnishedRoom();
  scene.add({Kind::kCylinder, {0, 0, 0.8}, {0.15, 0.15, 0.8}});
  for (int i = 0; i < 16; ++i) {
    const double angle = std::numbers::pi * i / 8;
    writeShot(folder, i,
              takeShot(scene, kHandCamera,
                       lookAt({std::cos(angle), std::sin(angle), 1.5}, {0, 0, 1.3}, {0, 0, 1})));
  }
  EXPECT_TRUE(partsWith().is_null());
  EXPECT_TRUE(partsWith("--track").is_null());
}

TEST_F(FixedInView, TrackingATurntableBeforeAStillDeskAsksForARegion) {
  const auto record_turning_by = [&](double step_rad) {
    for (int i = 0; i < 12; ++i) {
      const Scene scene{{Kind::kBox, {0, 0, -0.02}, {1, 1, 0.02}},
                        {Kind::kBox, {0, 0.7, 0}, {2, 0.02, 2}},
                        {Kind::kBox, {0.35, -0.2, 0.05}, {0.05, 0.05, 0.1}},
                        {Kind::kCylinder, {0, 0, 0.02}, {0.2, 0.2, 0.02}},
                        {Kind::kBox, {0, 0, 0.14}, {0.15, 0.06, 0.1}, 0, step_rad * i}};
      writeShot(folder, i,
                takeShot(scene, kHandCamera, lookAt({0, -0.7, 0.45}, {0, 0, 0.1}, {0, 0, 1}), i));
    }
  };
  record_turning_by(0.4);
  EXPECT_TRUE(mentions(run("info", folder, "--track").err, {"stands still", "--region"}));
  EXPECT_TRUE(partsWith("--track").is_null());
  EXPECT_EQ(run(folder, "--track", "--frames", 0, "--region=-0.2,-0.2,0.05,0.2,0.2,0.3", "-o",
                scratch / "a.ply")
                .err,
            "");
  EXPECT_EQ(run("info", folder).err, "");
  record_turning_by(0);
  EXPECT_EQ(run("info", folder, "--track").err, "");
}

TEST_F(FixedInView, ALidarIndoorsLosesItsRobotsMastAndKeepsFloorAndWalls) {
  const std::vector<Shape> body{{Kind::kBox, {-0.5, 0, 0.9}, {0.05, 0.15, 0.5}},
                                {Kind::kBox, {0.5, 0, 0.65}, {0.3, 0.3, 0.05}}};
  for (const Scene& scene : {corridor(), warehouse()}) {
    recordScans(scene, drive(12, 0));
    EXPECT_TRUE(partsWith().is_null());
    EXPECT_TRUE(partsWith("--track").is_null());
  }
  recordScans(warehouse(), drive(12, 0.3), body);
  EXPECT_EQ(partsWith("--track"), partsWith());
  const auto [kept_trail, whole_floor] = trailAndFloor("--keep-fixed-parts", "--min-depth", 0);
  const auto [trail, floor] = trailAndFloor("--min-depth", 0);
  EXPECT_GT(kept_trail, 300);
  EXPECT_EQ(trail, 0);
  EXPECT_NEAR(floor, whole_floor, 0.002 * whole_floor);
}

TEST(RealRecordings, LoseNoSurfaceAsAFixedPart) {
  TSDF_NEEDS_REAL_DATA();
  for (const char* poses : {"--refine", "--track"}) {
    for (const char* name : {"kitchen", "arkit-room", "3d-scanner-app", "tum-fr3-cabinet",
                             "tum-fr1-rpy", "kaist03", "nuscenes"}) {
      const Json dataset = run("info", realData(name), poses, "--json").json()["datasets"][0];
      EXPECT_TRUE(dataset.at("fixed_parts").is_null()) << name;
    }
  }
}

}  // namespace
}  // namespace tsdf
