#include <numbers>

#include "base/parallel.h"
#include "io/mesh/mesh_reader.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/recordings.h"
#include "surface/mesh_picture.h"
#include "surface/object/orbit.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

using Kind = Shape::Kind;
using Shapes = std::vector<Shape>;

constexpr Double3 kFigureMiddleM{0, 0, 0.1};
constexpr double kFigureHeightM = 0.204;

/// It stands on z = 0, on a plate of 9 by 7 cm, and holds out one arm.
Shapes figure(double yaw_rad = 0) {
  const Double3 side{std::cos(yaw_rad), std::sin(yaw_rad), 0};
  const Rgba clay = makeRgba(200, 120, 80);
  return {{Kind::kBox, {0, 0, 0.01}, {0.045, 0.035, 0.01}, clay, yaw_rad},
          {Kind::kCylinder, side * 0.018 + Double3{0, 0, 0.05}, {0.012, 0.012, 0.035}, clay},
          {Kind::kCylinder, side * -0.018 + Double3{0, 0, 0.05}, {0.012, 0.012, 0.035}, clay},
          {Kind::kBall, {0, 0, 0.115}, {0.04, 0.028, 0.05}, clay, yaw_rad},
          {Kind::kBall, {0, 0, 0.18}, {0.024, 0.024, 0.024}, clay},
          {Kind::kBall, side * 0.05 + Double3{0, 0, 0.135}, {0.035, 0.01, 0.01}, clay, yaw_rad}};
}

constexpr Shape kFloor{Kind::kBox, {0, 0, -1}, {9, 9, 0.25}};
constexpr Shape kTable{Kind::kBox, {0, 0, -0.02}, {0.5, 0.35, 0.02}};

/// A mug, a box that is larger than the figure, and a book as high as its plate.
Shapes clutteredTable() {
  return {kFloor,
          kTable,
          {Kind::kCylinder, {0.14, 0.06, 0.05}, {0.04, 0.04, 0.05}},
          {Kind::kBox, {-0.2, -0.05, 0.1}, {0.08, 0.12, 0.1}, kUncoloredSurface, 0.4},
          {Kind::kBox, {0, 0.2, 0.01}, {0.1, 0.07, 0.01}}};
}

Scene sceneOf(const Shapes& first, const Shapes& second = {}) {
  Scene scene;
  for (const Shape& shape : first) scene.add(shape);
  for (const Shape& shape : second) scene.add(shape);
  return scene;
}

/// A hand that rises and falls, and aims a little off. The angles are in turns.
std::vector<Pose> arcAround(Double3 target_m, double radius_m, double first, double last,
                            int views = 20) {
  std::vector<Pose> poses(views);
  for (int i = 0; i < views; ++i) {
    const double angle = 2 * std::numbers::pi * (first + (last - first) * i / views);
    const Double3 way{std::cos(angle), std::sin(angle), 0.6 + 0.2 * std::sin(3 * angle)};
    const Double3 miss{std::sin(7.0 * i), std::sin(11.0 * i), std::sin(13.0 * i)};
    poses[i] = lookAt(target_m + way * radius_m, target_m + miss * (0.03 * radius_m), {0, 0, 1});
  }
  return poses;
}

/// The count of places, at least 15 cm apart, that have vertices between these heights.
size_t partsAt(const Mesh& mesh, double low_m, double high_m) {
  std::vector<Double3> places_m;
  for (const Vertex& vertex : mesh.vertices) {
    const auto is_near = [&](Double3 place_m) {
      return length(place_m - vertex.position_m) < 0.15;
    };
    if (vertex.position_m.y > low_m - 1e-6 && vertex.position_m.y < high_m &&
        std::ranges::none_of(places_m, is_near))
      places_m.push_back(vertex.position_m);
  }
  return places_m.size();
}

class Object : public testing::Test {
 protected:
  void record(const Scene& scene, const std::vector<Pose>& poses, const Pose& world = {}) {
    std::vector<Shot> shots = shotsOf(scene, poses);
    for (Shot& shot : shots) shot.world_from_camera = world * shot.world_from_camera;
    std::filesystem::remove_all(folder);
    writeShots(folder, shots);
  }

  void forgetPoses() const {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (toText(entry.path()).ends_with(".pose.txt")) std::filesystem::remove(entry.path());
    }
  }

  template <typename... Words>
  Outcome cutOut(const Words&... words) const {
    return run(folder, "--preset", "object", "--refine=false", "--texture=false", "-o", model,
               "--json", words...);
  }

  /// The camera stands still, and sees `shapes_of(frame)` on a desk.
  void recordTurntable(size_t frames, const std::function<Shapes(double)>& shapes_of) const {
    const Shapes desk{kTable,
                      {Kind::kBox, {0, 0.85, 0}, {3, 0.5, 2}},
                      {Kind::kBox, {0.25, 0, 0.07}, {0.05, 0.05, 0.07}}};
    const Pose camera = lookAt({0, -0.36, 0.3}, kFigureMiddleM, {0, 0, 1});
    std::filesystem::create_directory(folder);
    parallelFor(frames, [&](size_t i) {
      const Scene scene = sceneOf(shapes_of(static_cast<double>(i)), desk);
      writeShot(folder, i, takeShot(scene, {{300, 300, 159.5, 119.5}, 320, 240}, camera, i));
    });
    forgetPoses();
  }

  /// Runs these words, and then again with the options that their report gives.
  void expectRepeatedByItsOptions(std::vector<std::string> words) const {
    words.insert(words.end(), {toText(folder), "-o", toText(model), "--json"});
    const Json report = runWords(words).json();
    for (std::string flag : report.at("object_options"))
      words.push_back(flag.replace(flag.find(' '), 1, "="));
    EXPECT_EQ(runWords(words).digest(), report.at("digest").get<std::string>());
  }

  /// The angle between the model's y and this direction of the world.
  static double tiltDeg(const Json& report, Double3 up) {
    const auto row = report.at("mesh_from_world")[1].get<std::vector<double>>();
    return std::acos(std::min(dot(Double3{row[0], row[1], row[2]}, up), 1.0)) * 180 /
           std::numbers::pi;
  }

  /// The model is the figure from its plate to its head, with its arm and nothing else.
  void expectFigureAlone() const {
    const Mesh mesh = readMeshOrCloud(model);
    const Bounds bounds = boundsOf(mesh);
    EXPECT_NEAR(bounds.min_m.y, 0, 1e-6);
    EXPECT_NEAR(bounds.max_m.y, kFigureHeightM, 0.005);
    EXPECT_NEAR(widthUpToM(mesh, 0.015), std::hypot(0.09, 0.07), 0.01);
    EXPECT_NEAR(widthUpToM(mesh, 1), std::hypot(0.13, 0.035), 0.01);
  }

  /// The greatest level distance between two vertices under that height.
  static double widthUpToM(const Mesh& mesh, double height_m) {
    double most_m = 0;
    for (int degrees = 0; degrees < 180; degrees += 3) {
      const double angle = degrees * std::numbers::pi / 180;
      Bounds along;
      for (const Vertex& vertex : mesh.vertices) {
        const auto [x, y, z] = vertex.position_m;
        if (y < height_m) along.take({x * std::cos(angle) + z * std::sin(angle), 0, 0});
      }
      most_m = std::max(most_m, along.size().x);
    }
    return most_m;
  }

  Scratch scratch;
  Path folder = scratch / "in";
  Path model = scratch / "a.ply";
};

TEST_F(Object, AFigureAmongClutterComesOutAloneAndItsOptionsGiveTheSameVolume) {
  record(sceneOf(figure(), clutteredTable()), arcAround(kFigureMiddleM, 0.4, 0, 1));
  const Json report = cutOut("--volume", scratch / "a.tsdf").json();
  expectFigureAlone();
  EXPECT_LT(tiltDeg(report, {0, 0, 1}), 0.3);
  EXPECT_EQ(report.at("voxel_size"), 0.004);
  EXPECT_EQ(report.at("warnings").size(), 0U);

  std::vector<std::string> words{toText(folder), "-o", toText(scratch / "b.ply"), "--json"};
  for (const std::string flag : report.at("object_options")) {
    words.push_back(flag);
    words.back()[flag.find(' ')] = '=';
  }
  EXPECT_EQ(runWords(words).digest(), report.at("digest").get<std::string>());

  run("mesh", scratch / "a.tsdf", "--preset", "object", "--texture=false", "--photos", folder,
      "--threads", 1, "-o", scratch / "b.ply");
  EXPECT_TRUE(contentOf(scratch / "b.ply") == contentOf(model));
}

TEST_F(Object, ItsOptionsRepeatARefinedRun) {
  // Refining leaves exact poses as they are.
  std::vector<Shot> shots =
      shotsOf(sceneOf(figure(), clutteredTable()), arcAround(kFigureMiddleM, 0.4, 0, 0.3, 8));
  shots[3].world_from_camera.translation_m.x += 0.005;
  writeShots(folder, shots);
  expectRepeatedByItsOptions({"--find-object", "--refine", "--no-color"});
}

TEST_F(Object, WhatWasCutAwayIsNoMissForHeldOutFrames) {
  record(sceneOf(figure(), clutteredTable()), arcAround(kFigureMiddleM, 0.4, 0, 1));
  const Json scores = cutOut("--hold-out", 5, "--no-color").json().at("held_out");
  EXPECT_GT(scores.at("hit"), 0.85);
  EXPECT_GT(scores.at("within"), 0.75);
}

TEST_F(Object, ItsPictureShowsTheBacksThatItsFileAsksFor) {
  record(sceneOf(figure(), clutteredTable()), arcAround(kFigureMiddleM, 0.4, 0.6, 0.9, 8));
  const auto pixels_from_below = [&](const StyledMesh& shown) {
    const Viewpoint view{kHandCamera.width, kHandCamera.height, kHandCamera.intrinsics,
                         lookAt({0, 0.3, -0.1}, kFigureMiddleM, {0, 0, 1})};
    return std::ranges::count_if(drawMesh(shown, view, Shading::kColor, 0),
                                 [](const RayPixel& pixel) { return pixel.depth_m > 0; });
  };
  cutOut("--up", "none", "--center=false", "-o", scratch / "a.glb");
  EXPECT_GT(pixels_from_below(readModel(scratch / "a.glb", MeshContent::kWithTexture)),
            2 * pixels_from_below(readModel(model, MeshContent::kWithTexture)));
}

/// A stool on the floor, whose legs reach from and to these heights above that.
Shapes stool(const std::array<std::pair<double, double>, 4>& legs_m) {
  constexpr double kFloorM = -0.75;
  Shapes shapes{kFloor, {Kind::kBox, {0, 0, kFloorM + 0.5}, {0.22, 0.22, 0.06}}};
  for (int i = 0; i < 4; ++i) {
    const auto [bottom_m, top_m] = legs_m[i];
    shapes.push_back(
        {Kind::kCylinder,
         {i % 2 == 0 ? 0.2 : -0.2, i < 2 ? 0.2 : -0.2, kFloorM + (bottom_m + top_m) / 2},
         {0.018, 0.018, (top_m - bottom_m) / 2}});
  }
  return shapes;
}

TEST_F(Object, LegsWhoseEndsTheSensorMissedAreCompleted) {
  record(sceneOf(stool({{{0, 0.45}, {0, 0.45}, {0.06, 0.45}, {0.07, 0.33}}})),
         arcAround({0, 0, -0.45}, 0.8, 0, 1));
  for (const char* closing : {"--watertight=false", "--watertight"}) {
    const Json report = cutOut("--no-color", closing).json();
    EXPECT_EQ(report.at("components"), 1) << closing;
    EXPECT_EQ(report.at("bars_added"), 3) << closing;
    EXPECT_EQ(report.at("warnings").dump(), "[]") << closing;
    EXPECT_EQ(partsAt(readMeshOrCloud(model), 0, 0.001), 4U) << closing;
  }
}

TEST_F(Object, ALegThatIsMostlyMissingIsNotInventedButWarnedOf) {
  record(sceneOf(stool({{{0, 0.45}, {0, 0.45}, {0, 0.45}, {0.35, 0.45}}})),
         arcAround({0, 0, -0.45}, 0.8, 0, 1));
  const Outcome outcome = cutOut("--no-color");
  EXPECT_TRUE(mentions(outcome.err, {"a leg may be missing"}));
  EXPECT_FALSE(outcome.json().contains("bars_added"));
}

TEST_F(Object, WhatHangsFromAThingThatStandsStaysInTheAir) {
  const Shape cord{Kind::kCylinder, {0.2, 0, -0.49}, {0.018, 0.018, 0.19}};
  record(sceneOf(stool({{{0, 0.45}, {0, 0.45}, {0, 0.45}, {0, 0.45}}}), {cord}),
         arcAround({0, 0, -0.45}, 0.8, 0, 1));
  ASSERT_EQ(cutOut("--no-color", "--decimate", 1).status, 0);
  EXPECT_EQ(partsAt(readMeshOrCloud(model), 0.1, 0.15), 5U);
  EXPECT_EQ(partsAt(readMeshOrCloud(model), 0, 0.03), 4U);
}

TEST_F(Object, AShardThatFloatsUnderItsArmIsLeftOut) {
  const Shape shard{Kind::kBall, {0.066, 0, 0.06}, {0.011, 0.011, 0.01}};
  record(sceneOf(figure(), {kFloor, kTable, shard}), arcAround(kFigureMiddleM, 0.4, 0, 1, 12));
  ASSERT_EQ(cutOut("--up", "none", "--center=false").status, 0);
  const Mesh mesh = readMeshOrCloud(model);
  EXPECT_NEAR(boundsOf(mesh).max_m.x, 0.085, 0.008);
  EXPECT_TRUE(std::ranges::none_of(mesh.vertices, [](const Vertex& vertex) {
    return length(vertex.position_m - Double3{0.066, 0, 0.06}) < 0.02;
  }));
}

TEST_F(Object, ItIsCutFromAStoredVolumeOfTheWholeScene) {
  record(sceneOf(figure(), clutteredTable()), arcAround(kFigureMiddleM, 0.4, 0, 1));
  run(folder, "--voxel", 0.004, "--max-depth", 0.8, "--no-color", "--volume", scratch / "a.tsdf");
  ASSERT_EQ(run("mesh", scratch / "a.tsdf", "--preset", "object", "-o", model).status, 0);
  expectFigureAlone();
}

TEST_F(Object, HalfAnOrbitInATiltedWorldGivesOneSolidWithAFlatBase) {
  Random random(5);
  const Pose world = randomPose(random, 5);
  record(sceneOf(figure(), clutteredTable()), arcAround(kFigureMiddleM, 0.4, 0.55, 1.05), world);
  const Json report = cutOut("--watertight").json();
  expectFigureAlone();
  EXPECT_LT(tiltDeg(report, world.rotation * Double3{0, 0, 1}), 0.3);
  const Mesh solid = readMeshOrCloud(model);
  const MeshFacts facts(solid);
  EXPECT_EQ(facts.components, 1U);
  EXPECT_EQ(facts.border_edges + facts.bad_edges + facts.degenerate, 0U);

  Mesh base = solid;
  std::erase_if(base.triangles, [&](const Triangle& triangle) {
    return std::ranges::any_of(triangle.vertices,
                               [&](uint32_t i) { return solid.vertices[i].position_m.y > 5e-4; });
  });
  EXPECT_GT(MeshFacts(base).area_m2, 0.6 * 0.09 * 0.07);
}

TEST_F(Object, ATableThatEndsInViewGoesButTheSeatOfAChairStays) {
  record(sceneOf(figure(), {kFloor, {Kind::kCylinder, {0, 0, -0.02}, {0.3, 0.3, 0.02}}}),
         arcAround(kFigureMiddleM, 0.45, 0, 1));
  ASSERT_EQ(cutOut().status, 0);
  expectFigureAlone();

  Shapes chair{kFloor,
               {Kind::kBox, {0, 0, -0.31}, {0.22, 0.22, 0.015}},
               {Kind::kBox, {0, 0.21, -0.05}, {0.22, 0.015, 0.25}}};
  for (const double x : {-0.2, 0.2}) {
    for (const double y : {-0.2, 0.2})
      chair.push_back({Kind::kBox, {x, y, -0.53}, {0.015, 0.015, 0.22}});
  }
  record(sceneOf(chair), arcAround({0, 0, -0.2}, 0.7, 0, 1));
  ASSERT_EQ(cutOut().status, 0);
  const Mesh mesh = readMeshOrCloud(model);
  EXPECT_NEAR(boundsOf(mesh).size().y, 0.95, 0.015);
  EXPECT_NEAR(widthUpToM(mesh, 0.1), std::hypot(0.43, 0.43), 0.02);
}

TEST_F(Object, ACabinetLosesTheWallThatItTouchesAndStandsOnTheFloor) {
  record({kFloor,
          {Kind::kBox, {0, 0.7, 0}, {4, 0.5, 2}},
          {Kind::kBox, {0, 0, -0.35}, {0.3, 0.2, 0.4}}},
         arcAround({0, 0, -0.35}, 1.3, 0.55, 0.95));
  EXPECT_EQ(cutOut("--watertight").json().at("components"), 1);
  const MeshFacts facts(readMeshOrCloud(model));
  EXPECT_LT(maxMagnitude(facts.bounds.size() - Double3{0.6, 0.8, 0.4}), 0.02);
  EXPECT_NEAR(facts.volume_m3 / (0.6 * 0.8 * 0.4), 1, 0.05);
}

TEST_F(Object, ARecordingWithNoPosesIsTrackedFirst) {
  record(sceneOf(figure(), clutteredTable()), arcAround(kFigureMiddleM, 0.4, 0.6, 1, 24));
  forgetPoses();
  ASSERT_EQ(cutOut().status, 0);
  expectFigureAlone();
}

TEST_F(Object, ATurntableBeforeAStillCameraIsFollowed) {
  recordTurntable(30, [](double frame) {
    const double yaw_rad = 0.13 * frame;
    Shapes with_board = figure(yaw_rad);
    with_board.push_back(
        {Kind::kBox, {0, 0, 0.09}, {0.06, 0.02, 0.025}, kUncoloredSurface, yaw_rad + 1});
    return with_board;
  });
  const Json report = cutOut().json();
  EXPECT_EQ(report.at("warnings").size(), 0U);
  const Mesh mesh = readMeshOrCloud(model);
  EXPECT_NEAR(boundsOf(mesh).size().y, kFigureHeightM, 0.012);
  EXPECT_NEAR(widthUpToM(mesh, 0.01), std::hypot(0.09, 0.07), 0.01);

  // This ball only swells and shrinks.
  recordTurntable(30, [](double frame) {
    return Shapes{{Kind::kBall,
                   {0, 0, 0.08},
                   Double3{0.05, 0.05, 0.05} * (1 + 0.3 * std::sin(0.13 * frame))}};
  });
  EXPECT_TRUE(refused(cutOut(), {"finds no turn"}));
}

/// Its handle is hidden for a quarter of each turn, and nothing then shows that it turns.
Shapes mug(double yaw_rad) {
  return {{Kind::kCylinder, {0, 0, 0.05}, {0.045, 0.045, 0.05}},
          {Kind::kBox,
           {0.06 * std::cos(yaw_rad), 0.06 * std::sin(yaw_rad), 0.05},
           {0.02, 0.006, 0.03},
           kUncoloredSurface,
           yaw_rad}};
}

TEST_F(Object, AMugOnATurntableHasOneHandleOrAWarning) {
  recordTurntable(30, [](double frame) { return mug(0.16 * frame - 1); });
  EXPECT_EQ(cutOut("--no-color", "--up", "none").json().at("warnings").dump(), "[]");
  // A second handle would make the space around it larger.
  const Double3 size_m = boundsOf(readMeshOrCloud(model)).size();
  EXPECT_NEAR(size_m.x, 0.045 + 0.08 * std::cos(1) + 0.006 * std::sin(1), 0.006);
  EXPECT_NEAR(size_m.y, 0.045 + 0.08 * std::sin(1) + 0.006 * std::cos(1), 0.006);
  expectRepeatedByItsOptions({"--find-object", "--track", "--no-color"});

  recordTurntable(30, [](double frame) { return mug((0.06 + 0.004 * frame) * frame - 1); });
  EXPECT_TRUE(mentions(cutOut("--no-color").err, {"has slipped", "steady speed"}));
}

TEST_F(Object, ARegionThatEndsAboveTheTableCostsNoMoreThanTheFeet) {
  record(sceneOf(figure(), clutteredTable()), arcAround(kFigureMiddleM, 0.4, 0.6, 0.95));
  ASSERT_EQ(cutOut("--region=-0.07,-0.07,0.03,0.095,0.07,0.25", "--up", "none").status, 0);
  EXPECT_NEAR(boundsOf(readMeshOrCloud(model)).size().z, kFigureHeightM - 0.03, 0.01);
}

TEST_F(Object, ARecordingThatCirclesNothingIsRefusedWithACureThatWorks) {
  record(sceneOf(figure(), clutteredTable()),
         sidewaysAlong({-0.1, -0.35, 0.3}, {0.03, 0, 0}, {0, 1, -0.6}, 8));
  EXPECT_TRUE(refused(cutOut(), {"do not circle", "--region", "--preset model"}));
  ASSERT_EQ(cutOut("--region=-0.07,-0.07,-0.03,0.095,0.07,0.25").status, 0);
  EXPECT_NEAR(boundsOf(readMeshOrCloud(model)).size().y, kFigureHeightM, 0.008);

  record({kFloor}, arcAround({0, 0, -0.75}, 0.6, 0, 1, 8));
  EXPECT_TRUE(refused(cutOut(), {"does not stand apart", "--region"}));
}

TEST(Orbits, AreFoundDespiteAPauseAndViewsAsideButNotInAPan) {
  const Double3 target_m{5e5, 4e6, 30};
  std::vector<Pose> poses = arcAround(target_m, 1, 0, 0.3, 30);
  poses.insert(poses.end(), 500,
               lookAt(target_m + Double3{2, 0, 1}, target_m + Double3{3, 3, 0}, {0, 0, 1}));
  for (const Pose& aside : arcAround(target_m + Double3{0, 3, 0}, 2, 0.7, 0.9, 4))
    poses.push_back(aside);
  EXPECT_LT(length(findOrbit(poses).value_or(Orbit{}).focus_m - target_m), 0.1);

  std::vector<Pose> pan = arcAround({}, 0.3, 0, 1);
  for (Pose& pose : pan) pose = lookAt(pose.translation_m, pose.translation_m * 2.0, {0, 0, 1});
  EXPECT_FALSE(findOrbit(pan));
  EXPECT_FALSE(findOrbit({}));
}

TEST(Orbits, ASixthOfACircleIsEnoughFromAboveTooButRollingIsNot) {
  const auto arc = [](double height, double arc_rad, double roll_rad) {
    std::vector<Pose> poses(40);
    for (size_t i = 0; i < poses.size(); ++i) {
      const double along = static_cast<double>(i) / 39 - 0.5;
      poses[i] = lookAt({std::cos(arc_rad * along), std::sin(arc_rad * along), height}, {},
                        {0, std::sin(roll_rad * along), std::cos(roll_rad * along)});
    }
    return poses;
  };
  for (const double height : {0.1, 0.6, 1.2}) {
    EXPECT_TRUE(findOrbit(arc(height, std::numbers::pi / 3, 0))) << height;
    EXPECT_FALSE(findOrbit(arc(height, 0.5, 0))) << height;
    EXPECT_FALSE(findOrbit(arc(height, 0.3, 3))) << height;
  }
}

/// Views from all sides, also from below. With `rolls` the cameras' tops point any way.
std::vector<Pose> allRound(bool rolls) {
  std::vector<Pose> poses(32);
  for (size_t i = 0; i < poses.size(); ++i) {
    const auto turn = static_cast<double>(i);
    const double z = 1 - (2 * turn + 1) / static_cast<double>(poses.size());
    const Double3 way =
        Double3{std::cos(2.4 * turn), std::sin(2.4 * turn), 0} * std::sqrt(1 - z * z) +
        Double3{0, 0, z};
    const Double3 top =
        rolls ? Double3{std::sin(5 * turn), std::sin(7 * turn + 1), std::sin(17 * turn + 2)}
              : Double3{0, 0, 1};
    poses[i] = lookAt(kFigureMiddleM + way * 0.35, kFigureMiddleM, normalized(top));
  }
  return poses;
}

TEST_F(Object, AFigureScannedAllRoundStaysUprightAndIsOneBody) {
  const Pose y_up{{{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}};
  const Shapes whole = figure();
  const Shapes with_no_plate(whole.begin() + 3, whole.end());
  for (const bool rolls : {false, true}) {
    for (const Shapes& shapes : {whole, with_no_plate}) {
      record(sceneOf(shapes), allRound(rolls), y_up);
      const Json report = run(folder, "--voxel", 0.002, "--no-color", "--watertight", "--up", "y",
                              "-o", model, "--json")
                              .json();
      EXPECT_EQ(tiltDeg(report, {0, 1, 0}), 0) << rolls << shapes.size();
      EXPECT_EQ(report.at("components"), 1) << rolls << shapes.size();
    }
  }
}

TEST_F(Object, AFlatBaseShowsUpWhereNothingElseDoes) {
  Random random(8);
  const Pose world = randomPose(random, 1);
  // A mushroom, whose only flat part is its underside.
  const Scene mushroom{{Kind::kCylinder, {0, 0, 0.06}, {0.04, 0.04, 0.06}},
                       {Kind::kBall, {0, 0, 0.13}, {0.06, 0.06, 0.05}}};
  // These cameras leave the underside open, and all lean one way.
  std::vector<Pose> leaning = arcAround(kFigureMiddleM, 0.3, 0, 1);
  for (Pose& pose : leaning)
    pose = lookAt(pose.translation_m, kFigureMiddleM, normalized(Double3{0.4, 0, 1}));
  for (const std::vector<Pose>& poses : {allRound(true), leaning}) {
    record(mushroom, poses, world);
    const Json report =
        run(folder, "--voxel", 0.003, "--no-color", "--up", "y", "-o", model, "--json").json();
    EXPECT_LT(tiltDeg(report, world.rotation * Double3{0, 0, 1}), 2);
  }
}

TEST(RealObjects, TheChairStandsOnFourLegsAndTheCabinetHasNoFloor) {
  TSDF_NEEDS_REAL_DATA();
  const Scratch scratch;
  const auto cut_out = [&](const char* name) {
    EXPECT_EQ(run(realData(name), "--preset", "object", "--texture=false", "-o", scratch / "a.ply")
                  .status,
              0);
    return readMeshOrCloud(scratch / "a.ply");
  };
  const Mesh chair = cut_out("3d-scanner-app");
  EXPECT_NEAR(boundsOf(chair).size().y, 0.94, 0.03);
  EXPECT_LT(maxMagnitude(boundsOf(chair).size()), 1);
  EXPECT_EQ(MeshFacts(chair).components, 1U);
  EXPECT_EQ(partsAt(chair, 0, 0.001), 4U);

  const MeshFacts cabinet(cut_out("tum-fr3-cabinet"));
  EXPECT_LT(maxMagnitude(cabinet.bounds.size() - Double3{0.82, 0.57, 0.48}), 0.03);
  EXPECT_EQ(cabinet.components, 1U);
}

TEST(RealObjects, TheChairKeepsALegThatIsLooseAndBlendedIntoTheFloor) {
  TSDF_NEEDS_REAL_DATA();
  const Scratch scratch;
  for (const char* frames : {"3:", "0::2"}) {
    const Json report =
        run(realData("3d-scanner-app"), "--preset", "object", "--watertight", "--texture=false",
            "--frames", frames, "-o", scratch / "a.ply", "--json")
            .json();
    EXPECT_EQ(report.at("components"), 1) << frames;
    EXPECT_EQ(partsAt(readMeshOrCloud(scratch / "a.ply"), 0, 0.001), 4U) << frames;
  }
}

}  // namespace
}  // namespace tsdf
