// What the program says of poses and depths that do not fit, and how it treats bad depth.

#include <numbers>
#include <regex>

#include "base/binary.h"
#include "io/mesh/mesh_reader.h"
#include "pipeline/options/plan.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

constexpr Camera kCamera{{130, 130, 79.5, 59.5}, 160, 120};

Scene thingsAt(double height_m) {
  return {{Shape::Kind::kBox, {0.2, 0.1, height_m + 0.12}, {0.12, 0.08, 0.12}, 0, 0.4},
          {Shape::Kind::kBox, {-0.25, -0.15, height_m + 0.07}, {0.07, 0.15, 0.07}},
          {Shape::Kind::kBall, {-0.1, 0.25, height_m + 0.1}, {0.1, 0.1, 0.1}},
          {Shape::Kind::kBall, {0.15, -0.25, height_m + 0.06}, {0.06, 0.06, 0.06}}};
}

Pose onRing(int view) {
  const double angle = 2 * std::numbers::pi * view / 20;
  return lookAt({1.1 * std::cos(angle), 1.1 * std::sin(angle), 0.8}, {0, 0, 0.05}, {0, 0, 1});
}

/// Things on a table, in 20 exact views from a ring around it.
std::vector<Shot> tableShots() {
  Scene scene = thingsAt(0);
  scene.add({Shape::Kind::kBox, {0, 0, -0.02}, {0.7, 0.5, 0.02}});
  std::vector<Shot> shots(20);
  for (int view = 0; view < 20; ++view) shots[view] = takeShot(scene, kCamera, onRing(view));
  return shots;
}

std::string npyOf(const std::vector<float>& depths, int width, int height) {
  const std::string header =
      concat("{'descr': '<f4', 'fortran_order': False, 'shape': (", height, ", ", width, ")}\n");
  ByteWriter out;
  out.bytes() = std::string("\x93NUMPY\1\0", 8);
  out.put(static_cast<uint16_t>(header.size()));
  out.bytes() += header;
  for (const float depth : depths) out.put(depth);
  return out.bytes();
}

class Diagnosis : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder); }

  void writeTable(const std::function<Pose(const Pose&)>& as_written) {
    std::vector<Shot> shots = tableShots();
    for (Shot& shot : shots) shot.world_from_camera = as_written(shot.world_from_camera);
    writeShots(folder, shots);
  }

  /// Writes the table's depths as floats, with `sky` where nothing was hit.
  void writeFloatTable(float sky, float scale = 1) {
    std::string poses;
    int number = 0;
    for (Shot& shot : tableShots()) {
      shot.world_from_camera.translation_m = shot.world_from_camera.translation_m * double{scale};
      std::vector<float> depths(shot.depth_mm.pixels());
      for (size_t i = 0; i < depths.size(); ++i)
        depths[i] = shot.depth_mm.valueAt(i) > 0 ? shot.depth_mm.valueAt(i) / 1000 * scale : sky;
      scratch.write(concat("in/depth/", number++, ".npy"), npyOf(depths, 160, 120));
      poses += matrixText(shot.world_from_camera);
    }
    scratch.write("in/poses.txt", poses);
    scratch.write("in/intrinsics.txt", "130 130 79.5 59.5");
  }

  /// The options that the warning names.
  std::vector<std::string> advice() {
    const std::string warning = run("info", folder).err;
    std::smatch found;
    if (!std::regex_search(warning, found, std::regex(R"(%, with (.*?)\.(\s|$))")))
      return {warning};
    std::vector<std::string> words;
    std::istringstream text(found[1]);
    for (std::string word; text >> word;) {
      if (word != "and") words.push_back(word);
    }
    return words;
  }

  /// Fuses with those options, which must draw no warning.
  MeshFacts follow(std::vector<std::string> words) {
    words.insert(words.end(), {toText(folder), "--voxel", "0.02", "-o", toText(mesh)});
    EXPECT_EQ(runWords(words).err, "");
    return MeshFacts(readMeshOrCloud(mesh));
  }

  Scratch scratch;
  Path folder = scratch / "in";
  Path mesh = scratch / "mesh.ply";
};

TEST_F(Diagnosis, EachConventionOfAxesIsNamedAndGivesTheTrueModel) {
  writeTable(std::identity());
  const MeshFacts truth = follow({});
  for (size_t i = 1; i < namesOf(CameraAxes{}).size(); ++i) {
    const Mounting mounting{1, {}, static_cast<CameraAxes>(i)};
    writeTable([&](const Pose& pose) { return mounting.asListed(pose); });
    ASSERT_EQ(advice(), (std::vector<std::string>{"--camera-axes", nameOf(mounting.axes)}));
    const MeshFacts facts = follow(advice());
    EXPECT_NEAR(facts.volume_m3, truth.volume_m3, 1e-5);
    EXPECT_LT(length(facts.bounds.min_m - truth.bounds.min_m), 1e-3);
  }
}

TEST(CameraAxes, PointWhereTheirUsersExpect) {
  const auto view_and_up = [](CameraAxes axes) {
    const Pose pose = Mounting{1, {}, axes}.worldFromSensor({});
    EXPECT_EQ(dot(cross(pose.rotation.x, pose.rotation.y), pose.rotation.z), 1);
    return std::pair(pose * Double3{0, 0, 1}, pose * Double3{0, -1, 0});
  };
  using Directions = std::pair<Double3, Double3>;
  EXPECT_TRUE(view_and_up(CameraAxes::kRos) == Directions({1, 0, 0}, {0, 0, 1}));
  EXPECT_TRUE(view_and_up(CameraAxes::kNed) == Directions({1, 0, 0}, {0, 0, -1}));
  EXPECT_TRUE(view_and_up(CameraAxes::kPytorch3d) == Directions({0, 0, 1}, {0, 1, 0}));
  EXPECT_TRUE(view_and_up(CameraAxes::kLlff) == Directions({0, 0, -1}, {-1, 0, 0}));
  EXPECT_TRUE(view_and_up(CameraAxes::kUnity) == Directions({0, 0, -1}, {0, 1, 0}));
  EXPECT_TRUE(view_and_up(CameraAxes::kUnreal) == Directions({1, 0, 0}, {0, 0, 1}));
}

TEST_F(Diagnosis, TheUnitOfPosesIsFoundWithinTwoPercent) {
  for (const double factor : {0.4, 1000.0, 100.0, 0.037, 1.5, 39.37}) {
    writeTable([&](Pose pose) { return Pose{pose.rotation, pose.translation_m * factor}; });
    const std::vector<std::string> words = advice();
    ASSERT_EQ(words.size(), 2U) << factor << words[0];
    ASSERT_EQ(words[0], "--pose-scale") << factor;
    EXPECT_NEAR(std::stod(words[1]) * factor, 1, 0.02) << factor;
    EXPECT_NEAR(follow(words).bounds.size().x, 1.4, 0.1) << factor;
  }
}

TEST_F(Diagnosis, SeveralMistakesAtOnceAreAllNamed) {
  const Mounting mounting{0.001, {}, CameraAxes::kRos};
  writeTable([&](const Pose& pose) { return mounting.asListed(pose).inverse(); });
  EXPECT_EQ(join(advice(), " "), "--invert-poses --camera-axes ros --pose-scale 0.001");
  EXPECT_NEAR(follow(advice()).bounds.size().x, 1.4, 0.05);
}

TEST_F(Diagnosis, ViewsThatNothingReconcilesStillDisagree) {
  Random random(5);
  writeTable(
      [&](const Pose& pose) { return shiftedBy(randomPose(random, 0.25).translation_m) * pose; });
  EXPECT_TRUE(mentions(run("info", folder).err, {"the views disagree", "No convention"}));
}

TEST_F(Diagnosis, ATurntableBeforeAWallDrawsNoWarning) {
  const Scene vase{{Shape::Kind::kBall, {0, 0, 0.1}, {0.15, 0.15, 0.25}}};
  for (const Scene& scene : {thingsAt(0), vase}) {
    for (const bool has_wall : {true, false}) {
      std::vector<Shot> shots;
      for (int view = 0; view < 20; ++view) {
        Image& depth = shots.emplace_back(takeShot(scene, kCamera, onRing(view), view)).depth_mm;
        for (size_t i = 0; i < depth.pixels() && has_wall; ++i) {
          if (depth.valueAt(i) == 0) depth.setValue(i, 2500);
        }
      }
      writeShots(folder, shots);
      EXPECT_EQ(run("info", folder).err, "") << has_wall;
    }
  }
}

TEST_F(Diagnosis, ThingsThatMoveBeforeAStillCameraDrawNoWarning) {
  for (int i = 0; i < 6; ++i) {
    Shot shot = wallShot(2000);
    paint(shot, 8 * i, 10, 8 * i + 16, 40, 1000);
    writeShot(folder, i, shot);
  }
  EXPECT_EQ(run("info", folder).err, "");
}

TEST_F(Diagnosis, NoRealDatasetDisagreesUnlessItIsMisread) {
  TSDF_NEEDS_REAL_DATA();
  const std::vector<Outcome> outcomes = {
      run("info", realData("kitchen-unfused")), run("info", realData("tum-fr1-rpy-long")),
      run("info", realData("icl-nuim"), "--intrinsics", "481.2,-480,319.5,239.5", "--depth-scale",
          5000),
      run("info", realData("redwood"), "--poses", realData("redwood/trajectory.log"))};
  for (const Outcome& outcome : outcomes) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_FALSE(mentions(outcome.err, {"disagree"})) << outcome.err;
  }
  const Path kitchen = realData("kitchen");
  EXPECT_TRUE(
      mentions(run("info", kitchen, "--camera-axes", "ros").err, {"with --camera-axes opencv."}));
  const std::string warning = run("info", kitchen, "--pose-scale", 0.37).err;
  ASSERT_TRUE(mentions(warning, {"with --pose-scale "}));
  EXPECT_NEAR(std::stod(warning.substr(warning.find("--pose-scale") + 12)), 1, 0.02);
}

TEST_F(Diagnosis, AFarPlaneIsTakenForTheSky) {
  writeFloatTable(0);
  const Outcome clean = run(folder, "-o", mesh, "--json");
  EXPECT_EQ(clean.err, "");
  const Outcome clean_ranged = run(folder, "-o", mesh, "--json", "--max-depth", 3);
  writeFloatTable(100);
  const Outcome outcome = run(folder, "-o", mesh, "--json");
  EXPECT_EQ(outcome.digest(), clean.digest());
  EXPECT_TRUE(mentions(outcome.err, {"100 m", "sky", "--max-depth"}));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);

  const Outcome ranged = run(folder, "-o", mesh, "--json", "--max-depth", 3);
  EXPECT_EQ(ranged.err, "");
  EXPECT_EQ(ranged.digest(), clean_ranged.digest());
}

TEST_F(Diagnosis, AWallIsNoSkyAndItsWrongScaleIsToldByItsDepths) {
  scratch.write("in/depth/0.npy", npyOf(std::vector(size_t{64} * 48, 1.0F), 64, 48));
  scratch.write("in/poses.txt", "0 0 0 0 0 0 1");
  scratch.write("in/intrinsics.txt", "50 50 31.5 23.5");
  EXPECT_NEAR(follow({}).bounds.min_m.z, 1, 0.001);
  EXPECT_TRUE(refused(run(folder, "-o", mesh, "--voxel", 0.02, "--depth-scale", 1000),
                      {"median of 0.001 m", "--depth-scale 1 is likely"}));
}

TEST_F(Diagnosis, DroppingEdgesLeavesNoVeilAndKeepsTheSurface) {
  constexpr Camera kFine{{262, 262, 159.5, 119.5}, 320, 240};
  const auto write_box = [&](bool blurred) {
    for (int view = 0; view < 5; ++view) {
      const Scene scene{{Shape::Kind::kBox, {0, 0, 1.1}, {0.2, 0.2, 0.1}},
                        {Shape::Kind::kBox, {0, 0, 1.75}, {3, 3, 0.1}}};
      Shot shot = takeShot(scene, kFine, shiftedBy({0.04 * view - 0.08, 0.01 * view, 0}));
      Image sharp;
      sharp.copyFrom(shot.depth_mm);
      for (size_t i = 321; blurred && i + 321 < sharp.pixels(); ++i) {
        shot.depth_mm.setValue(i, (sharp.valueAt(i - 1) + sharp.valueAt(i + 1) + sharp.valueAt(i) +
                                   sharp.valueAt(i - 320) + sharp.valueAt(i + 320)) /
                                      5);
      }
      writeShot(folder, view, shot);
    }
  };
  // The first count is of the vertices in mid-air, and the second of the others.
  const auto counts = [&](const auto&... words) {
    EXPECT_EQ(run(folder, "--voxel", 0.01, "-o", mesh, words...).status, 0);
    std::pair<double, double> found;
    for (const auto& vertex : readMeshOrCloud(mesh).vertices) {
      const auto& [at_m, normal, seen] = vertex;
      ++(at_m.z > 1.06 && at_m.z < 1.59 ? found.first : found.second);
    }
    return found;
  };
  write_box(false);
  const double true_vertices = counts().second;
  write_box(true);
  EXPECT_EQ(counts().first, 0);
  EXPECT_GT(counts("--weighting", "constant").first, 300);
  EXPECT_EQ(counts("--weighting", "constant", "--drop-edges").first, 0);
  EXPECT_GT(counts("--drop-edges").second, 0.95 * true_vertices);
}

TEST_F(Diagnosis, SensorWeightsDoNotCollapseInASceneWithNoScale) {
  const Path volume = scratch / "a.tsdf";
  const auto info_at = [&](float scale) {
    writeFloatTable(0, scale);
    run(folder, "--weighting", "sensor", "--voxel", 0.01 * scale, "--max-depth", 4 * scale,
        "--volume", volume);
    return run("info", volume, "--json");
  };
  const Outcome in_metres = info_at(1);
  for (const float scale : {10.0F, 1000.0F})
    EXPECT_NEAR(info_at(scale).number("max_weight") / in_metres.number("max_weight"), 1, 0.1);
}

TEST_F(Diagnosis, OneFrameInMetresThatIsReadAsMillimetresIsToldItsDepths) {
  scratch.write("in/0.npy", npyOf(std::vector<float>(size_t{64} * 48, 1.5F), 64, 48));
  for (const double voxel_m : {0.002, 0.02}) {
    EXPECT_TRUE(refused(run(folder, "--intrinsics", "50,50,31.5,23.5", "--depth-scale", 1000,
                            "--voxel", voxel_m, "-o", scratch / "a.ply"),
                        {"the depths are from 0.0015", "--depth-scale 1 is likely"}));
  }
}

TEST_F(Diagnosis, PhotosOfAnotherFocalLengthDrawAWarningWhoseCureWorks) {
  Scene scene = thingsAt(0);
  scene.add({Shape::Kind::kBox, {0, 0, -0.02}, {2, 2, 0.02}, makeRgba(230, 200, 150), 0, 0.17});
  for (int view = 0; view < 20; ++view) {
    Shot shot = takeShot(scene, kCamera, onRing(view));
    shot.color = takeShot(scene, {{114.4, 114.4, 79.5, 59.5}, 160, 120}, onRing(view)).color;
    writeShot(folder, view, shot);
  }
  EXPECT_TRUE(mentions(run("info", folder).err, {"--color-intrinsics 114.4,114.4,79.5,59.5"}));
  EXPECT_EQ(run("info", folder, "--color-intrinsics", "114.4,114.4,79.5,59.5").err, "");
}

TEST(SevenScenesPhotos, GetTheirOwnCameraAndFitIt) {
  TSDF_NEEDS_REAL_DATA();
  const Outcome as_it_is = run("info", realData("kitchen"));
  EXPECT_TRUE(mentions(as_it_is.out, {"focal length 525"}));
  EXPECT_EQ(as_it_is.err, "");
  EXPECT_TRUE(
      mentions(run("info", realData("kitchen"), "--color-intrinsics", "585,585,320,240").err,
               {"--color-intrinsics 526.5"}));
}

TEST(DefaultVoxel, IsCoarserOnlyWhereTheSpacingGivesNoSurface) {
  TSDF_NEEDS_REAL_DATA();
  const std::pair<const char*, double> voxels_m[] = {
      {"nuscenes", 0.2}, {"kaist03", 0.2}, {"clouds/office1.pcd", 0.01}, {"clouds/bun0.pcd", 0.01}};
  for (const auto& [name, voxel_m] : voxels_m) {
    FusionOptions options;
    options.inputs = {{realData(name)}};
    options.inputs[0].dataset.sensor_position_m = {0, 0, 0};
    EXPECT_EQ(planFusion(options).settings.voxel_size_m, voxel_m) << name;
  }
}

TEST(DefaultRange, LeavesOutTheCarOfNuScenes) {
  TSDF_NEEDS_REAL_DATA();
  FusionOptions options;
  options.inputs = {{realData("nuscenes")}};
  EXPECT_NEAR(planFusion(options).ranges[0].min_m, 2, 0.5);
  options.inputs = {{realData("kaist03")}};
  EXPECT_EQ(planFusion(options).ranges[0].min_m, 0);
}

}  // namespace
}  // namespace tsdf
