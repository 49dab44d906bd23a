#include "io/mesh/mesh_reader.h"
#include "pipeline/demo/street.h"
#include "pipeline/options/plan.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

using namespace std::string_literals;

std::string pcdHeader(size_t points, const std::string& encoding,
                      const std::string& viewpoint = "0 0 0 1 0 0 0") {
  return concat("VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH ", points,
                "\nHEIGHT 1\nVIEWPOINT ", viewpoint, "\nPOINTS ", points, "\nDATA ", encoding,
                "\n");
}

std::string plyHeader(size_t points, const std::string& format, const std::string& more = "") {
  return concat("ply\nformat ", format, " 1.0\nelement vertex ", points,
                "\nproperty float x\nproperty float y\nproperty float z\n", more, "end_header\n");
}

Cloud cloudOf(const Path& file) {
  Cloud cloud;
  readCloud(file, cloud);
  return cloud;
}

TEST(CloudFile, BadFilesGetAMessageWithTheirCauseAndNothingOnTheConsole) {
  const Scratch scratch;
  testing::internal::CaptureStderr();
  for (const auto& [name, content, cause] : std::vector<std::array<std::string, 3>>{
           {"a.pcd", "", "empty"},
           {"a.pcd", pcdHeader(1, "ascii").substr(0, 30), "inside its header"},
           {"a.pcd", "<!DOCTYPE html><html></html>", "HTML"},
           {"a.pcd", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
           {"a.pcd", pcdHeader(200000000, "binary") + "123456789012", "200,000,000 points"},
           {"a.pcd", pcdHeader(200000000, "binary_compressed") + "\x02\0\0\0\x0c\0\0\0ab"s,
            "200,000,000 points"},
           {"a.pcd", pcdHeader(1, "binary_compressed") + "\x02\0\0\0\x0c\0\0\0\xff\xff"s,
            "damaged"},
           {"a.pcd", pcdHeader(200000000, "ascii") + "1 2 3\n", "after 1 of"},
           {"a.pcd", pcdHeader(2, "ascii") + "1 2 3\n1 2\n", "line 12"},
           {"a.pcd", pcdHeader(1, "ascii") + "1 two 3\n", "'two' is not a number"},
           {"a.pcd", pcdHeader(1, "ascii") + "1 2 3\n4 5 6\n", "more rows"},
           {"a.pcd", pcdHeader(0, "ascii"), "no points"},
           {"a.ply", plyHeader(200000000, "binary_little_endian") + "1234", "200,000,000 points"},
           {"a.ply", plyHeader(2, "binary_little_endian") + "123456789012", "cut off"},
           {"a.ply",
            plyHeader(1, "binary_little_endian",
                      "element face 1\nproperty list uchar int vertex_indices\n") +
                "123456789012\3",
            "cut off"},
           {"a.ply", plyHeader(2, "ascii") + "1 2 3\n1 2\n", "line 9"},
           {"a.ply", plyHeader(1, "ascii") + "1 2 x\n", "'x' is not a number"},
           {"a.bin", "12345678901234567", "multiple of 16"},
           {"a.bin", "123456789012\0\0\x80\xbf"s, "often negative"},
           {"a.pcd.bin", "1234567890123456", "multiple of 20"},
           {"a.pcd", pcdHeader(1, "binary") + "123456789012345678901234", "12 bytes more"},
           {"a.ply", plyHeader(1, "binary_little_endian") + "123456789012345678901234",
            "12 bytes more"},
       }) {
    const Path file = scratch.write(name, content);
    EXPECT_TRUE(mentions(errorOf([&] { cloudOf(file); }), {name, cause}));
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(CloudFile, ValidFilesThatPclMishandlesReadRight) {
  const Scratch scratch;
  const std::string colors = "property char blue\nproperty uchar green\nproperty uchar red\n";
  for (const auto& [name, content] : std::vector<std::array<std::string, 2>>{
           {"a.ply", plyHeader(1, "ascii", colors) + "1 2 -2 -56 20 10\n"},
           {"a.ply", plyHeader(1, "ascii", colors) + "1 2 -2 200 20 10"},
           {"a.ply", plyHeader(1, "ascii", colors) + "1 2 -2 2.0e+02 20.000000 10.0\n"},
           {"a.pcd",
            "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nPOINTS 1\nDATA ascii\n1 2 -2 "
            "4278850760\n"},
           {"a.pcd",
            "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F I\nPOINTS 1\nDATA ascii\n1 2 -2 "
            "-16116536\n"},
           {"a.pcd",
            "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nPOINTS 1\nDATA ascii\n1 2 -2 "
            "9.2580987e-40\n"},
           {"a.ply", plyHeader(1, "binary_big_endian", colors) +
                         "\x3f\x80\0\0\x40\0\0\0\xc0\0\0\0\xc8\x14\x0a"s},
           {"a.PLY", plyHeader(1, "binary_little_endian", colors) +
                         "\0\0\x80\x3f\0\0\0\x40\0\0\0\xc0\xc8\x14\x0a"s},
           {"a.pcd",
            "FIELDS X Y Z rgb\r\nSIZE 8 8 8 4\r\nTYPE F F F F\r\nWIDTH 1\r\nHEIGHT 1\r\nPOINTS "
            "1\r\nDATA ascii\r\n1 2 -2 660680\r\n"},
       }) {
    const Cloud cloud = cloudOf(scratch.write(name, content));
    ASSERT_EQ(cloud.colors.size(), 1U);
    EXPECT_TRUE(cloud.points[0] == (Double3{1, 2, -2})) << content;
    EXPECT_EQ(cloud.colors[0], makeRgba(10, 20, 200)) << content;
  }
}

TEST(CloudFile, FilesFromOtherProgramsHaveTheirKnownCounts) {
  TSDF_NEEDS_REAL_DATA();
  for (const auto& [name, count] :
       std::vector<std::pair<std::string, size_t>>{{"ascii.pcd", 213},
                                                   {"binary.pcd", 213},
                                                   {"binary_compressed.pcd", 213},
                                                   {"bun0.pcd", 397},
                                                   {"bun01.pcd", 200},
                                                   {"curve_close.pcd", 110},
                                                   {"ism_test_cat.pcd", 3400},
                                                   {"milk_color.pcd", 13704},
                                                   {"office1.pcd", 307200},
                                                   {"autzen-utm.pcd", 1065},
                                                   {"color.ply", 3017},
                                                   {"voxelgrid.ply", 6},
                                                   {"text_extradim.ply", 1}}) {
    EXPECT_EQ(cloudOf(realData("clouds/" + name)).points.size(), count) << name;
  }
  EXPECT_LT(length(cloudOf(realData("clouds/autzen-utm.pcd")).points[0] -
                   Double3{494428.61, 4877455.58, 131.57}),
            1e-6);
  EXPECT_TRUE(refused(run("info", realData("clouds/brisk_descriptors_gt.pcd")), {"no x, y and z"}));
  EXPECT_TRUE(refused(run("info", realData("clouds/ascii_with_empty_points.pcd")), {"no points"}));
  const Scratch scratch;
  const Outcome office = run(realData("clouds/office1.pcd"), "-o", scratch / "m.ply", "--json");
  EXPECT_EQ(office.json().at("points").at("invalid").get<double>(), 52744);
}

/// Three scans of the square |x|, |y| <= 0.5 at z = 1, from below, written in many ways.
class CloudLayouts : public testing::Test {
 protected:
  static Pose pose(int scan) {
    return {Quaternion{1, {0.1 * scan, 0, 0.2}}.rotation(), {0.3 * scan, 0.1, -1}};
  }

  static std::vector<Double3> square(const Pose& world_from_cloud, Double3 centre_m = {0, 0, 1}) {
    std::vector<Double3> points_m;
    for (int i = -25; i <= 25; ++i) {
      for (int j = -25; j <= 25; ++j)
        points_m.push_back(world_from_cloud.inverse() *
                           (centre_m + Double3{0.02 * i, 0.02 * j, 0}));
    }
    return points_m;
  }

  static std::string rows(const std::vector<Double3>& points_m, const std::string& more = "") {
    std::string text;
    for (const Double3& p : points_m)
      text += concat(exactText(p.x), " ", exactText(p.y), " ", exactText(p.z), more, "\n");
    return text;
  }

  static std::string oneLine(const Pose& world_from_sensor) {
    std::string text = matrixText(world_from_sensor);
    std::ranges::replace(text, '\n', ' ');
    return text + "\n";
  }

  static std::string quaternionLine(const Pose& world_from_sensor, double w_sign = 1) {
    const Quaternion q = quaternionOf(world_from_sensor.rotation);
    return rows({world_from_sensor.translation_m},
                concat(" ", q.xyz.x, " ", q.xyz.y, " ", q.xyz.z, " ", w_sign * q.w));
  }

  void writeScans(const std::string& folder, const std::array<std::string, 3>& names) {
    for (int i = 0; i < 3; ++i)
      writePcd(scratch / concat(folder, "/", names[i], ".pcd"), square(pose(i)));
  }

  template <typename... Words>
  Outcome fuse(const std::string& name, const Words&... words) {
    return run(scratch.path() / name, "--voxel", "0.04", "-o", scratch / "m.ply", words...);
  }

  testing::AssertionResult givesSquare(const Outcome& outcome, const std::string& note,
                                       Double3 centre_m = {0, 0, 1}, double facing_z = -1) {
    if (outcome.status != 0 || !outcome.err.empty())
      return testing::AssertionFailure() << outcome.err;
    const MeshFacts facts(readMeshOrCloud(scratch / "m.ply"));
    if (length(facts.bounds.centre() - centre_m) < 0.03 && facts.bounds.size().z < 0.004 &&
        std::fabs(facts.area_m2 - 1.1) < 0.15 && facts.mean_facing.z * facing_z > 0.99) {
      return mentions(outcome.out, {note});
    }
    return testing::AssertionFailure()
           << "area " << facts.area_m2 << ", thickness " << facts.bounds.size().z << ", facing "
           << facts.mean_facing.z;
  }

  Scratch scratch;
  std::string all_poses = oneLine(pose(0)) + oneLine(pose(1)) + oneLine(pose(2));
};

TEST_F(CloudLayouts, ScansPairWithPosesInOrderByNumberByTimeOrByName) {
  writeScans("order", {"s2", "s10", "s11"});
  scratch.write("order/poses.txt", all_poses);
  EXPECT_TRUE(givesSquare(fuse("order"), "in order"));
  scratch.write("order/poses.txt", all_poses + all_poses);
  EXPECT_TRUE(refused(fuse("order"), {"6 poses for 3 frames", "s10.pcd"}));

  writeScans("number/Scans", {"3", "1", "5"});
  scratch.write("number/optimized_poses.txt", all_poses + all_poses);
  EXPECT_TRUE(givesSquare(fuse("number"), "by the numbers"));
  scratch.write("number/poses.txt", all_poses);
  EXPECT_TRUE(refused(fuse("number"), {"several pose files", "optimized_poses.txt", "--poses"}));

  writeScans("time", {"1700000000300000000", "1700000000200000000", "1700000000100000000"});
  EXPECT_TRUE(refused(fuse("time"), {"no poses", "--poses"}));
  std::string timed;
  for (int i = 0; i < 3; ++i) timed += concat("1700000000.", 3 - i, " ", quaternionLine(pose(i)));
  EXPECT_TRUE(givesSquare(fuse("time", "--poses", scratch.write("t.txt", timed)), "by time"));

  writeScans("name", {"c", "b", "a"});
  for (int i = 0; i < 3; ++i) scratch.write(concat("name/", "cba"[i], ".txt"), matrixText(pose(i)));
  EXPECT_TRUE(givesSquare(fuse("name"), "by name"));
}

TEST_F(CloudLayouts, KittiPosesAreTheCamerasAndAnExtrinsicIsTheBodys) {
  const Pose camera_from_sensor{{{0, -1, 0}, {0, 0, -1}, {1, 0, 0}}, {0, -0.08, -0.27}};
  std::string camera_poses;
  std::string body_poses;
  for (int i = 0; i < 3; ++i) {
    std::string bytes;
    for (const Double3& point_m : square(pose(i))) {
      const Float3 stored = point_m.as<float>();
      bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored).append(4, '\0');
    }
    scratch.write(concat("kitti/sequences/07/velodyne/00000", i, ".bin"), bytes);
    camera_poses += oneLine(camera_from_sensor * pose(i) * camera_from_sensor.inverse());
    body_poses += oneLine(pose(i) * camera_from_sensor.inverse());
  }
  scratch.write("kitti/poses/07.txt", camera_poses);
  EXPECT_TRUE(refused(fuse("kitti"), {"calib.txt", "Tr:"}));
  scratch.write("kitti/sequences/07/calib.txt", "P0: 1 2 3\nTr: " + oneLine(camera_from_sensor));
  EXPECT_TRUE(givesSquare(fuse("kitti", "--min-depth", "0"), "KITTI"));
  EXPECT_TRUE(refused(fuse("kitti", "--min-depth", "9"), {"from the sensor", "--min-depth"}));
  // SemanticKITTI keeps the poses beside the scans.
  scratch.write("kitti/sequences/07/poses.txt", body_poses);
  EXPECT_TRUE(givesSquare(fuse("kitti/sequences/07", "--min-depth", "0", "--extrinsic",
                               scratch.write("e.txt", matrixText(camera_from_sensor))),
                          "07/poses.txt"));
}

TEST_F(CloudLayouts, StanfordScansAreSeenFromFarAlongTheirZ) {
  std::string list = "camera 0 0 0 0 0 0 1\n";
  for (int i = 0; i < 3; ++i) {
    scratch.write(
        concat("figure/s", i, ".ply"),
        plyHeader(
            2601, "ascii",
            "obj_info num_cols 2\nelement range_grid 2\nproperty list uchar int vertex_indices\n") +
            rows(square(pose(i))) + "0\n1 5\n");
    list += concat("bmesh s", i, i == 0 ? " " : ".ply ", quaternionLine(pose(i), -1));
  }
  scratch.write("figure/figure.conf", list);
  EXPECT_TRUE(givesSquare(fuse("figure"), "parallel rays", {0, 0, 1}, 1));
}

TEST_F(CloudLayouts, WorldCoordinatesTakeTheSensorFromPosesViewpointOrOptions) {
  const Double3 centre_m{100, 0, 1};
  for (int i = 0; i < 2; ++i) writePcd(scratch / concat("world/", i, ".pcd"), square({}, centre_m));
  scratch.write("world/poses.txt",
                oneLine(shiftedBy({100, 0, 0})) + oneLine(shiftedBy({101, 0, -1})));
  EXPECT_TRUE(givesSquare(fuse("world", "--cloud-frame", "world"), "world coordinates", centre_m));
  EXPECT_TRUE(mentions(fuse("world").err, {"--cloud-frame world"}));

  scratch.write("v.pcd", pcdHeader(2601, "ascii", "0 0 3 1 0 0 0") + rows(square({})));
  EXPECT_TRUE(refused(fuse("v.pcd"), {"--cloud-frame world", "--cloud-frame viewpoint"}));
  EXPECT_TRUE(givesSquare(fuse("v.pcd", "--cloud-frame", "world"), "VIEWPOINT", {0, 0, 1}, 1));
  EXPECT_TRUE(givesSquare(fuse("v.pcd", "--cloud-frame", "viewpoint"), "VIEWPOINT", {0, 0, 4}));
  EXPECT_TRUE(givesSquare(fuse("v.pcd", "--sensor-position", "0,0,-2"), "--sensor-position"));

  scratch.write("n.ply", plyHeader(2601, "ascii",
                                   "property float nx\nproperty float ny\nproperty float nz\n") +
                             rows(square({}), " 0 0 2"));
  EXPECT_TRUE(givesSquare(fuse("n.ply"), "normals", {0, 0, 1}, 1));
  EXPECT_TRUE(givesSquare(fuse("n.ply", "--sensor-position", "0,0,0"), "--sensor-position"));
}

TEST_F(CloudLayouts, UtmCloudsLoseNothingAndBadPointsAreCounted) {
  const Double3 centre_m{494428.61, 4877455.58, 131.57};
  // Declared as floats, but the text has the digits.
  const std::string header = pcdHeader(2605, "ascii");
  scratch.write("utm.pcd", header + rows(square({}, centre_m)) +
                               "nan nan nan\n1 inf 1\n0 0 0\n494428 4877455 100\n");
  EXPECT_TRUE(refused(fuse("utm.pcd"), {"--sensor-position", "--view-direction"}));
  const std::string sensor = "494428,4877455,135";
  EXPECT_TRUE(givesSquare(fuse("utm.pcd", "--sensor-position", sensor, "--max-depth", "9"),
                          "2,601 fused; dropped 3 invalid and 1 out of range", centre_m, 1));
  EXPECT_TRUE(mentions(run(scratch / "utm.pcd", "--view-direction", "0,0,-1", "--voxel", "0.04",
                           "-o", scratch / "m.stl")
                           .err,
                       {"warning", "Write .ply"}));
}

TEST_F(CloudLayouts, DeskewingUndoesTheMotionDuringASweep) {
  const auto pose_at = [](double time_s) {
    return interpolate(pose(0), shiftedBy({0.5, 0, -0.5}), time_s / 0.1);
  };
  scratch.write("moving/poses.txt",
                concat("50.0 ", quaternionLine(pose_at(0)), "50.1 ", quaternionLine(pose_at(0.1))));
  for (const auto& [start, per_second] : {std::pair(0.0, 1.0), {0.0, 1e9}, {50.0, 1.0}}) {
    std::string text =
        "FIELDS x y z t\nSIZE 4 4 4 8\nTYPE F F F F\nWIDTH 2601\nHEIGHT 1\nPOINTS 2601\nDATA "
        "ascii\n";
    int tick = 0;
    for (const Double3& point_m : square({})) {
      const double time_s = 0.001 * (tick++ % 100);
      text +=
          rows({pose_at(time_s).inverse() * point_m}, " " + exactText(start + time_s * per_second));
    }
    scratch.write("moving/50.0.pcd", text);
    EXPECT_TRUE(givesSquare(fuse("moving", "--deskew"), "de-skewed"));
    EXPECT_FALSE(givesSquare(fuse("moving"), ""));
  }
  // The scan's own pose stays, and only the motion changes.
  const auto with_checkpoint = [&](const char* min_weight) {
    return fuse("moving", "--deskew", "--checkpoint", "0", "--min-weight", min_weight);
  };
  ASSERT_TRUE(refused(with_checkpoint("999"), {"--min-weight"}));
  scratch.write("moving/poses.txt", concat("50.0 ", quaternionLine(pose_at(0)), "50.1 ",
                                           quaternionLine(pose_at(0.05))));
  EXPECT_TRUE(refused(with_checkpoint("0"), {"checkpoint", "other frames"}));

  writePcd(scratch / "moving/50.0.pcd", square({}));
  EXPECT_TRUE(refused(fuse("moving", "--deskew"), {"time for each point"}));
}

TEST_F(CloudLayouts, DefaultVoxelIgnoresRepeatsAndStraysAndOurOwnMeshIsNoScan) {
  std::vector<Double3> points_m = square({});
  for (const Double3& point_m : square({})) points_m.push_back(point_m);
  points_m.push_back({0, 0, 65535});
  writePcd(scratch / "one/a.pcd", points_m);
  for (int again = 0; again < 2; ++again) {
    EXPECT_EQ(run(scratch / "one", "--max-depth", "3", "-o", scratch / "one/m.ply", "--json")
                  .number("voxel_size"),
              0.05);
  }
}

TEST_F(CloudLayouts, SeveralCloudsWithNoPosesAreNotPiledUp) {
  writeScans("loose", {"a", "b", "c"});
  EXPECT_TRUE(refused(fuse("loose/a.pcd", scratch / "loose/b.pcd"), {"no poses", "--cloud-frame"}));
}

TEST_F(CloudLayouts, PoseFilesWithOtherNumbersThanTheScansAreRefused) {
  writeScans("gap", {"scan_0", "scan_1", "scan_2"});
  for (const int number : {0, 2, 3})
    scratch.write(concat("gap/poses/pose_", number, ".txt"), matrixText(pose(0)));
  EXPECT_TRUE(refused(fuse("gap"), {"no pose 1", "scan_1.pcd"}));
}

TEST_F(CloudLayouts, OptionsThatCannotDoWhatTheySayAreNamed) {
  writeShots(scratch / "wall", listOf(wallShot()));
  writePcd(scratch / "a.pcd", square({}));
  EXPECT_TRUE(mentions(fuse("wall", "--deskew").err, {"--deskew does nothing"}));
  EXPECT_TRUE(mentions(fuse("wall", scratch / "wall").err, {"1 frame", "more than once"}));
  EXPECT_TRUE(refused(fuse("wall", "--volume", scratch / "v.ply"), {"v.ply", ".tsdf"}));
  EXPECT_TRUE(
      refused(fuse("wall", scratch / "a.pcd", "--poses", scratch.write("p.txt", oneLine({}))),
              {"--poses", "tsdf_fuse.yaml"}));
}

/// Plans a folder of three sweeps of 16 beams, each with more points that move with the sensor.
FusionPlan planOfSweeps(const Scene& scene, double step_m, const std::vector<Double3>& carried_m) {
  const Scratch scratch;
  std::string poses;
  for (int i = 0; i < 3; ++i) {
    const Pose pose = shiftedBy({step_m * i, 0, 1.2});
    std::vector<Double3> points_m = carried_m;
    for (int beam = -15; beam <= 15; beam += 2) {
      for (int step = 0; step < 1800; ++step) {
        const Double3 ray{std::cos(0.00349 * step), std::sin(0.00349 * step), 0.01745 * beam};
        if (const auto hit = scene.trace(pose.translation_m, ray))
          points_m.push_back(ray * hit->along);
      }
    }
    writePcd(scratch / concat(i, ".pcd"), points_m);
    poses += matrixText(pose);
  }
  scratch.write("poses.txt", poses);
  FusionOptions options;
  options.inputs = {{scratch.path()}};
  return planFusion(options);
}

TEST(DefaultsOfSweeps, SuitTheSceneAndLeaveOutOnlyWhatMovesWithTheSensor) {
  std::vector<Double3> roof_m(400);
  for (int i = 0; i < 400; ++i) roof_m[i] = {0.7 * std::cos(i), 0.5 * std::sin(i), -0.3};
  const FusionPlan driven = planOfSweeps(street(), 2, roof_m);
  EXPECT_GE(driven.settings.voxel_size_m, 0.1);
  EXPECT_LE(driven.settings.voxel_size_m, 0.2);
  EXPECT_EQ(driven.ranges[0].min_m, 1);
  EXPECT_EQ(driven.ranges[0].max_m, 50);
  EXPECT_EQ(planOfSweeps(street(), 2, {}).ranges[0].min_m, 0);
  EXPECT_EQ(planOfSweeps(street(), 0, roof_m).ranges[0].min_m, 0) << "it may be the scene";

  Scene room;
  for (const Double3 side : {Double3{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}})
    room.add({Shape::Kind::kBox, side * 8.0, {5, 5, 5}});
  const FusionPlan indoors = planOfSweeps(room, 1, {});
  EXPECT_EQ(indoors.settings.voxel_size_m, 0.05);
  EXPECT_EQ(indoors.ranges[0].min_m, 0);
}

TEST_F(CloudLayouts, DepthImagesAndCloudsGoIntoOneVolume) {
  writeShots(scratch / "wall", listOf(wallShot()));
  writePcd(scratch / "far.pcd", square({}, {0, 0, 3}));
  const Outcome both = fuse("wall", scratch / "far.pcd", "--json");
  EXPECT_EQ(MeshFacts(readMeshOrCloud(scratch / "m.ply")).components, 2U);
  EXPECT_EQ(fuse("far.pcd", scratch / "wall", "--json").digest(), both.digest());
}

}  // namespace
}  // namespace tsdf
