// One scene, written in every layout, must give one surface.

#include <cmath>

#include "base/binary.h"
#include "io/datasets/colmap_model.h"
#include "io/datasets/companions.h"
#include "io/datasets/folder.h"
#include "io/image/image_file.h"
#include "io/image/video_file.h"
#include "io/mesh/mesh_reader.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

namespace fs = std::filesystem;

/// 14 plain frames of HEVC. Frame N has red 200, green 15 N and blue 50.
constexpr const char* kVideo = "data/ramp.mp4";

template <typename... Numbers>
std::string spaced(Numbers... numbers) {
  return join({exactText(static_cast<double>(numbers))...}, " ");
}

std::string replaced(std::string text, char from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, 1, to);
  return text;
}

std::string matrixLine(const Pose& pose) {
  std::string text = replaced(matrixText(pose), '\n', " ");
  text.pop_back();
  return text;
}

std::string tumLine(const Pose& pose) {
  const auto [w, q] = quaternionOf(pose.rotation);
  const Double3 t = pose.translation_m;
  return spaced(t.x, t.y, t.z, q.x, q.y, q.z, w) + "\n";
}

class Layouts : public testing::Test {
 protected:
  template <typename Write>
  void forEachShot(const Write& write) {
    for (size_t i = 0; i < shots.size(); ++i) write(i, shots[i]);
  }

  void writeDepth(const std::string& name, const Shot& shot, double units_per_m = 1000) {
    Image image;
    image.copyFrom(shot.depth_mm);
    for (uint16_t& value : std::span(image.data<uint16_t>(), image.pixels()))
      value = static_cast<uint16_t>(std::lround(value * units_per_m / 1000));
    writeImage(scratch / name, image);
  }

  void writeDepthAndColor(const std::string& depth, const std::string& color) {
    forEachShot([&](size_t i, const Shot& shot) {
      writeDepth(concat(depth, i, ".png"), shot);
      writeImage(scratch / concat(color, i, ".png"), shot.color);
    });
  }

  /// Fuses the folder "in", and holds the mesh against the sphere and against its usual mesh.
  template <typename... Words>
  Outcome expectSphere(const std::string& layout, const Words&... words) {
    const Path file = scratch / "mesh.ply";
    Outcome outcome = run(scratch / "in", "--voxel", "0.01", "-o", file, "--json", words...);
    EXPECT_EQ(outcome.json().at("datasets")[0].at("layout").get<std::string>(), layout);
    EXPECT_EQ(outcome.number("frames_fused"), 14);
    if (outcome.number("frames_skipped") == 0) {
      EXPECT_EQ(outcome.err, "");
    }
    const Mesh mesh = readMeshOrCloud(file);
    const Mesh usual = fused(BackendKind::kCpu, kSphereSettings, shots).mesh()();
    const auto mean_error_m = [](const Mesh& of) {
      double sum_m = 0;
      for (const auto& [position_m, normal, color] : of.vertices)
        sum_m += std::fabs(length(position_m - kSphereCentreM) - kSphereRadiusM);
      return sum_m / static_cast<double>(of.vertices.size());
    };
    EXPECT_NEAR(mean_error_m(mesh), mean_error_m(usual), 2e-5);
    EXPECT_NEAR(mesh.triangles.size(), usual.triangles.size(), 100);
    EXPECT_GT(channelOf(mesh.vertices[0].color, 0), 2 * channelOf(mesh.vertices[0].color, 2));
    expectSameInUpperCase(outcome, words...);
    return outcome;
  }

  /// Fuses a copy of the folder "in" whose files have their extensions in upper case.
  template <typename... Words>
  void expectSameInUpperCase(const Outcome& usual, const Words&... words) {
    // A config file names its files exactly.
    if (fs::exists(scratch / "in/tsdf_fuse.yaml")) return;
    fs::remove_all(scratch / "upper");
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(scratch / "in")) {
      if (entry.is_directory()) continue;
      std::string extension = extensionOf(entry.path());
      for (char& letter : extension) letter = static_cast<char>(std::toupper(letter));
      const Path name = fs::relative(entry.path(), scratch / "in").replace_extension(extension);
      scratch.write("upper/" + toText(name), contentOf(entry.path()));
    }
    const Outcome upper =
        run(scratch / "upper", "--voxel", "0.01", "-o", scratch / "upper.ply", "--json", words...);
    ASSERT_EQ(upper.status, 0) << upper.err;
    EXPECT_EQ(upper.json().at("digest"), usual.json().at("digest"));
    EXPECT_EQ(upper.json().at("color_digest"), usual.json().at("color_digest"));
  }

  void writeColmapMaps(double units_per_m) {
    forEachShot([&](size_t i, const Shot& shot) {
      ByteWriter map;
      for (size_t pixel = 0; pixel < shot.depth_mm.pixels(); ++pixel) {
        const double depth = shot.depth_mm.valueAt(pixel) * units_per_m / 1000;
        map.put(static_cast<float>(depth > 0 ? depth : pixel % 997 == 0 ? 1e9 : -1));
      }
      scratch.write(concat("in/stereo/depth_maps/view ", i, ".png.geometric.bin"),
                    "160&120&1&" + map.bytes());
      scratch.write(concat("in/stereo/depth_maps/view ", i, ".png.photometric.bin"), "not read");
      writeImage(scratch / concat("in/images/view ", i, ".png"), shot.color);
    });
  }

  void writeColmapText(double units_per_m) {
    writeColmapMaps(units_per_m);
    scratch.write("in/sparse/cameras.txt", "# Camera list\n7 PINHOLE 320 240 300 300 160 120\n");
    std::string images = "# Image list\n99 1 0 0 0 0 0 0 7 no map.png\n\n";
    forEachShot([&](size_t i, const Shot& shot) {
      const Pose pose = shot.world_from_camera.inverse();
      const auto [w, q] = quaternionOf(pose.rotation);
      const Double3 t = pose.translation_m * units_per_m;
      images += concat(50 - i, " ", spaced(w, q.x, q.y, q.z, t.x, t.y, t.z), " 7 view ", i,
                       ".png\n", i % 2 == 0 ? "\n" : "1 2 -1 3 4 5 6 7 8 9 10 11\n");
    });
    scratch.write("in/sparse/images.txt", images);
  }

  Scratch scratch;
  std::vector<Shot> shots = sphereShots();
};

TEST_F(Layouts, SevenScenes) {
  writeShots(scratch / "in/seq-01", shots);
  expectSphere("7-Scenes");
}

TEST_F(Layouts, APhotoOrDepthImageWithNoPartnerIsNoted) {
  writeShots(scratch / "in", shots);
  fs::remove(scratch / "in/frame-000000.color.png");
  fs::remove(scratch / "in/frame-000005.depth.png");
  EXPECT_TRUE(mentions(run("info", scratch / "in").out,
                       {"no photo for 1 of 13 frames: frame-000000.depth.png",
                        "left out 1 photo with no depth image: frame-000005.color.png"}));
}

TEST_F(Layouts, Tum) {
  std::string depths;
  std::string colors;
  std::string poses;
  forEachShot([&](size_t i, const Shot& shot) {
    writeDepth(concat("in/depth/", i, ".png"), shot, 5000);
    writeImage(scratch / concat("in/rgb/", i, ".png"), shot.color);
    depths += concat(i, ".0 depth/", i, ".png\n");
    colors += concat(i, ".01 rgb/", i, ".png\n");
    poses += concat(i, ".5 ", tumLine(shot.world_from_camera));
  });
  scratch.write("in/depth.txt", depths);
  scratch.write("in/rgb.txt", colors);
  scratch.write("in/groundtruth.txt", poses);
  expectSphere("TUM RGB-D", "--intrinsics", "150,150,79.5,59.5", "--time-offset", "0.5");
}

TEST_F(Layouts, IclNuimWithItsNegativeFocalLength) {
  std::string poses;
  writeDepth("in/depth/0.png", shots[0]);
  forEachShot([&](size_t i, const Shot& upright) {
    const Scene scene{{Shape::Kind::kBall, kSphereCentreM, Double3{1, 1, 1} * kSphereRadiusM,
                       makeRgba(200, 100, 50)}};
    const Shot shot =
        takeShot(scene, {{150, -150, 79.5, 59.5}, 160, 120}, upright.world_from_camera);
    writeDepth(concat("in/depth/", i + 1, ".png"), shot, 5000);
    writeImage(scratch / concat("in/rgb/", i + 1, ".png"), shot.color);
    poses += concat(i + 1, " ", tumLine(shot.world_from_camera));
  });
  scratch.write("in/room.gt.freiburg", poses);
  EXPECT_TRUE(mentions(expectSphere("ICL-NUIM", "--intrinsics", "150,-150,79.5,59.5").err,
                       {"0.png: skipped"}));
  EXPECT_TRUE(mentions(run("info", scratch / "in").out, {"481.2,-480"}));
}

TEST_F(Layouts, ScanNet) {
  writeDepthAndColor("in/depth/", "in/color/");
  forEachShot([&](size_t i, const Shot& shot) {
    scratch.write(concat("in/pose/", i, ".txt"), matrixText(shot.world_from_camera));
  });
  writeDepth("in/depth/14.png", shots[0]);
  scratch.write("in/pose/14.txt", replaced("x x x x\nx x x x\nx x x x\nx x x x\n", 'x', "-inf"));
  scratch.write("in/intrinsic/intrinsic_depth.txt", "150 0 79.5 0\n0 150 59.5 0\n0 0 1 0\n0 0 0 1");
  scratch.write("in/intrinsic/intrinsic_color.txt",
                "1215 0 647.5 0\n0 1210 483.5 0\n0 0 1 0\n0 0 0 1");
  scratch.write("in/intrinsic/extrinsic_depth.txt", matrixText({}));
  EXPECT_EQ(expectSphere("ScanNet").number("frames_skipped"), 1);
}

TEST_F(Layouts, Replica) {
  std::string poses;
  forEachShot([&](size_t i, const Shot& shot) {
    writeDepth(concat("in/results/depth", i, ".png"), shot, 6553.5);
    writeImage(scratch / concat("in/results/frame", i, ".jpg"), shot.color);
    poses += matrixLine(shot.world_from_camera) + "\n";
  });
  scratch.write("in/traj.txt", poses + matrixLine({}));
  scratch.write(
      "cam_params.json",
      R"({"camera": {"w": 160, "h": 120, "fx": 150, "fy": 150, "cx": 80, "cy": 60, "scale": 6553.5}})");
  expectSphere("Replica");
}

TEST_F(Layouts, RedwoodNamesRivalPoseFiles) {
  writeDepthAndColor("in/depth/", "in/image/");
  std::string log;
  std::vector<std::string> views;
  const std::string camera =
      R"({"width": 160, "height": 120, "intrinsic_matrix": [150, 0, 0, 0, 150, 0, 79.5, 59.5, 1]})";
  forEachShot([&](size_t i, const Shot& shot) {
    log += concat(i, "\t", i, "\t", i + 1, "\n", matrixText(shot.world_from_camera));
    const auto [r, t] = shot.world_from_camera.inverse();
    const std::string by_columns = spaced(r.x.x, r.y.x, r.z.x, 0, r.x.y, r.y.y, r.z.y, 0, r.x.z,
                                          r.y.z, r.z.z, 0, t.x, t.y, t.z, 1);
    views.push_back(concat(R"({"intrinsic": )", camera, R"(, "extrinsic": [)",
                           replaced(by_columns, ' ', ","), "]}"));
  });
  scratch.write("in/scene.log", log);
  scratch.write("in/messages.log", "started\nfinished\n");
  const Path intrinsics = scratch.write("in/camera.json", camera);
  expectSphere("Redwood");

  fs::remove(intrinsics);
  const Path json =
      scratch.write("in/trajectory.json", concat(R"({"parameters": [)", join(views, ","), "]}"));
  EXPECT_TRUE(refused(run("info", scratch / "in"), {"scene.log", "trajectory.json", "--poses"}));
  expectSphere("Redwood", "--poses", json);
}

TEST_F(Layouts, Open3dsCameraFileGivesTheDepthScale) {
  std::string log;
  forEachShot([&](size_t i, const Shot& shot) {
    writeDepth(concat("in/depth/", i, ".png"), shot, 4000);
    writeImage(scratch / concat("in/image/", i, ".png"), shot.color);
    log += concat(i, " ", i, " ", i + 1, "\n", matrixText(shot.world_from_camera));
  });
  scratch.write("in/scene.log", log);
  scratch.write("in/intrinsic.json", R"({"width": 160, "height": 120, "depth_scale": 4000,
                "intrinsic_matrix": [150, 0, 0, 0, 150, 0, 79.5, 59.5, 1]})");
  expectSphere("Redwood");
}

TEST_F(Layouts, NerfstudiosListOfDistortionIsInItsOwnOrder) {
  writeDepth("in/0.png", shots[0]);
  scratch.write("in/transforms.json", R"({"fl_x": 150, "fl_y": 150, "cx": 80, "cy": 60, "w": 160,
      "h": 120, "distortion_params": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], "frames": [{"file_path": "0.png",
      "depth_file_path": "0.png", "transform_matrix": [1,0,0,0,0,1,0,0,0,0,1,0]}]})");
  EXPECT_TRUE(openDataset(scratch / "in").frames[0].camera.lens ==
              (Lens{false, {0.1, 0.2, 0.3, 0.4}, {}, {0.5, 0.6}}));
}

TEST(Companions, AreNotPairedInOrderWhereTheirNumbersHaveGaps) {
  Dataset dataset;
  addFrames(dataset, {"0.png", "1.png", "2.png"}, {});
  using Paths = std::vector<Path>;
  EXPECT_EQ(pairFiles(dataset, {"m0.png", "m2.png", "m3.png"}), (Paths{"m0.png", "", "m2.png"}));
  const Paths from_one{"m1.png", "m2.png", "m3.png"};
  EXPECT_EQ(pairFiles(dataset, from_one), from_one);
}

TEST(Companions, TimesInNamesMayBeInAnyUnit) {
  for (const char* name : {"1305031102.175.png", "1305031102175.png", "1305031102175000.png",
                           "1305031102175000000.png"})
    EXPECT_NEAR(timeInFileName(name).value_or(0), 1305031102.175, 1e-5) << name;
}

TEST_F(Layouts, Nerfstudio) {
  writeDepthAndColor("in/depths/", "in/images/");
  std::string frames =
      R"({"file_path": "images/x.png", "transform_matrix": [1,0,0,0,0,1,0,0,0,0,1,0]})";
  forEachShot([&](size_t i, const Shot& shot) {
    frames +=
        concat(R"(, {"fl_x": 300, "file_path": "./images/)", i,
               R"(.png", "depth_file_path": "depths/)", i, R"(.png", "transform_matrix": [)",
               replaced(matrixLine(shot.world_from_camera * kOpenGlFromOpenCv), ' ', ","), "]}");
  });
  scratch.write(
      "in/transforms.json",
      R"({"fl_x": 1, "fl_y": 300, "cx": 160, "cy": 120, "w": 320, "h": 240, "frames": [)" + frames +
          "]}");
  EXPECT_EQ(expectSphere("nerfstudio").number("frames_skipped"), 1);
}

TEST_F(Layouts, ColmapText) {
  writeColmapText(1);
  EXPECT_TRUE(mentions(expectSphere("COLMAP").err, {"no map.png", "skipped"}));
}

TEST_F(Layouts, ColmapBinary) {
  writeColmapMaps(1);
  ByteWriter cameras;
  cameras.put(uint64_t{1}, 7, 0, uint64_t{160}, uint64_t{120}, 150.0, 80.0, 60.0);
  ByteWriter images;
  images.put(uint64_t{14});
  forEachShot([&](size_t i, const Shot& shot) {
    const Pose pose = shot.world_from_camera.inverse();
    images.put(static_cast<uint32_t>(i), quaternionOf(pose.rotation), pose.translation_m, 7);
    images.bytes() += concat("view ", i, ".png", '\0');
    images.put(uint64_t{1}, 1.0, 2.0, int64_t{-1});
  });
  scratch.write("in/sparse/cameras.bin", cameras.bytes());
  scratch.write("in/sparse/images.bin", images.bytes());
  expectSphere("COLMAP");
  scratch.write("in/sparse/images.bin", images.bytes().substr(0, 200));
  EXPECT_TRUE(refused(run("info", scratch / "in"), {"images.bin", "cut off"}));
}

TEST_F(Layouts, DefaultsFollowASceneWithNoMetricScale) {
  for (const double units_per_m : {0.01, 100.0}) {
    writeColmapText(units_per_m);
    const Outcome outcome =
        run(scratch / "in", "-o", scratch / "mesh.ply", "--frames", "3", "--json");
    EXPECT_DOUBLE_EQ(outcome.number("voxel_size"), 0.005 * units_per_m);
    EXPECT_LE(outcome.json().at("datasets")[0].at("max_depth").get<double>(), 2 * units_per_m);
    EXPECT_GT(outcome.number("triangles"), 10000);
  }
}

TEST_F(Layouts, StrayScannerDropsDoubtfulReadings) {
  std::string odometry = "timestamp, frame, x, y, z, qx, qy, qz, qw\n";
  forEachShot([&](size_t i, const Shot& shot) {
    Shot spoiled = wallShot(0, {}, shot.camera);
    spoiled.depth_mm.copyFrom(shot.depth_mm);
    paint(spoiled, 0, 0, 10, 10, 500);
    Shot confidence = wallShot(2, {}, shot.camera);
    paint(confidence, 0, 0, 10, 10, 0);
    writeDepth(concat("in/depth/", i, ".png"), spoiled);
    writeDepth(concat("in/confidence/", i, ".png"), confidence);
    writeImage(scratch / concat("colour/", i, ".png"), shot.color);
    odometry += replaced(concat(i, ".25 ", i, " ", tumLine(shot.world_from_camera)), ' ', ", ");
  });
  scratch.write("in/odometry.csv", odometry);
  scratch.write("in/camera_matrix.csv", "1800, 0, 959.5\n0, 1800, 719.5\n0, 0, 1");
  scratch.write("in/rgb.mp4", "no video");
  EXPECT_TRUE(refused(run(scratch / "in", "-o", scratch / "mesh.ply"), {"rgb.mp4", "--no-color"}));
  expectSphere("Stray Scanner", "--color", scratch / "colour");
  scratch.write("in/rgb.mp4", contentOf(sourcePath(kVideo)));
  expectSphere("Stray Scanner");
  EXPECT_TRUE(refused(run(scratch / "in", "--min-confidence", "3", "-o", scratch / "mesh.ply"),
                      {"nothing was fused", "--min-confidence"}));
  fs::remove(scratch / "in/confidence/3.png");
  fs::remove(scratch / "in/depth/7.png");
  const Outcome gaps = run(scratch / "in", "-o", scratch / "mesh.ply", "--json");
  EXPECT_EQ(gaps.number("frames_fused"), 12);
  EXPECT_TRUE(mentions(gaps.out, {"no confidence image for 1 of 13 frames: 3.png",
                                  "left out 1 pose with no depth image: frame 7"}));
  // A folder with no images stands for no confidence.
  fs::remove_all(scratch / "in/confidence");
  fs::create_directory(scratch / "in/confidence");
  EXPECT_EQ(openDataset(scratch / "in").frames[0].confidence, Path());
}

TEST_F(Layouts, StrayScannerRefusesColumnsInAnotherOrder) {
  writeDepth("in/depth/0.png", shots[0]);
  scratch.write("in/camera_matrix.csv", "1800, 0, 959.5\n0, 1800, 719.5\n0, 0, 1");
  scratch.write("in/odometry.csv", "timestamp,frame,x,y,z,qw,qx,qy,qz\n0,0,0,0,0,1,0,0,0");
  EXPECT_TRUE(refused(run("info", scratch / "in"), {"odometry.csv, line 1", "z,qw,qx"}));
}

TEST(Video, GivesEachFrameByItsNumberInAnyOrder) {
  VideoFile video(sourcePath(kVideo));
  Image image;
  for (const size_t number : {3, 1, 13, 0, 12}) {
    ASSERT_TRUE(video.read(number, 8, 6, image));
    EXPECT_NEAR(image.valueAt(47, 1), 15 * number, 6);
  }
  EXPECT_FALSE(video.read(14, 8, 6, image));
}

TEST_F(Layouts, ArkitScenes) {
  std::string poses;
  forEachShot([&](size_t i, const Shot& shot) {
    const std::string name = concat("/42_", 95 + i, ".12");
    writeDepth("in/lowres_depth" + name + "5.png", shot);
    writeImage(scratch / ("in/lowres_wide" + name + "5.png"), shot.color);
    scratch.write("in/lowres_wide_intrinsics" + name + "6.pincam", "160 120 150 150 79.5 59.5");
    const auto [rotation, t] = shot.world_from_camera.inverse();
    const auto [w, q] = quaternionOf(rotation);
    const Double3 turn = length(q) > 0 ? normalized(q) * (2 * std::atan2(length(q), w)) : q;
    poses += concat(95 + i, ".12504 ", spaced(turn.x, turn.y, turn.z, t.x, t.y, t.z), "\n");
  });
  scratch.write("in/lowres_wide.traj", poses);
  expectSphere("ARKitScenes");
}

TEST_F(Layouts, APlainFolderSaysWhatItLacksAndTakesItFromAConfig) {
  writeDepthAndColor("in/Depth_", "in/rgb_");
  scratch.write("in/._Depth_0.png", "stray");
  scratch.write("in/.DS_Store", "stray");
  fs::rename(scratch / "in/Depth_3.png", scratch / "in/Depth_3.PNG");
  EXPECT_TRUE(refused(run("info", scratch / "in"), {"14 depth images", "--poses", "--intrinsics"}));
  std::string poses = "\xEF\xBB\xBFtx;ty;tz;qx;qy;qz;qw\r\n";
  for (const Shot& shot : shots)
    poses += replaced(replaced(replaced(tumLine(shot.world_from_camera), ' ', ";"), '.', ","), '\n',
                      "\r\n\r\n");
  scratch.write("in/weg ü.csv", poses);
  scratch.write("in/tsdf_fuse.yaml", "poses: weg ü.csv\nintrinsics: [150, 150, 79.5, 59.5]\n");
  expectSphere("folder of depth images");
}

TEST_F(Layouts, PosesMayNameTheirFramesInAnyOrder) {
  writeDepthAndColor("in/depth/view", "in/rgb/view");
  writeDepth("in/depth/view14.png", shots[0]);
  scratch.write("in/intrinsic/camera.txt", "150 150 79.5 59.5");
  std::string named;
  std::string colmap;
  forEachShot([&](size_t i, const Shot& shot) {
    named.insert(0, concat("rgb/view", i, ".jpg ", tumLine(shot.world_from_camera)));
    const auto [rotation, t] = shot.world_from_camera.inverse();
    const auto [w, q] = quaternionOf(rotation);
    colmap.insert(0, concat(i + 1, " ", spaced(w, q.x, q.y, q.z, t.x, t.y, t.z), " 1 view", i,
                            ".jpg\n1 2 -1\n"));
  });
  for (const Path& poses : {scratch.write("named.txt", named), scratch.write("images.txt", colmap)})
    EXPECT_EQ(expectSphere("folder of depth images", "--poses", poses).number("frames_skipped"), 1);
  EXPECT_TRUE(
      refused(run("info", scratch / "in", "--poses", scratch.write("p.txt", "a " + tumLine({}))),
              {"a is the name of no frame"}));
}

TEST_F(Layouts, AFrameColumnPicksThePoses) {
  for (const char* name : {"in/depth/5.png", "in/depth/7.png"}) writeDepth(name, shots[0]);
  scratch.write("in/intrinsics/5.txt", "150 150 79.5 59.5");
  scratch.write("in/intrinsics/7.txt", "160 160 79.5 59.5");
  scratch.write("in/poses.csv",
                "frame,x,y,z,qx,qy,qz,qw\n7,2,0,0,0,0,0,1\n6,9,0,0,0,0,0,1\n5,1,0,0,0,0,0,1");
  const FrameSource frame = openDataset(scratch / "in").frames.at(1);
  EXPECT_EQ(frame.world_from_sensor.translation_m.x, 2);
  EXPECT_EQ(frame.camera.intrinsics.fx, 160);
}

TEST(ScanFolder, FindsPosesAmongOtherFilesAndTimesInTwoParts) {
  const Scratch scratch;
  const auto second_x = [&](const char* folder) {
    return openDataset(scratch / folder).frames.at(1).world_from_sensor.translation_m.x;
  };
  for (const char* name : {"a/0.pcd", "a/1.pcd", "b/0.pcd", "b/1.pcd", "c/0.pcd", "c/1.pcd",
                           "d/cloud_1630577758_900000000.pcd", "d/cloud_1630577759_50000000.pcd"})
    scratch.write(name, "not read");
  scratch.write("a/lidarPose.csv", matrixText({}) + matrixText(shiftedBy({2, 0, 0})));
  EXPECT_EQ(second_x("a"), 2);
  scratch.write("b/poses/0.txt", matrixText({}));
  scratch.write("b/poses/1.txt", matrixText(shiftedBy({3, 0, 0})));
  scratch.write("b/poses/calib.txt", "P0: 1 2 3");
  EXPECT_EQ(second_x("b"), 3);
  scratch.write("c/poses/poses.txt", tumLine({}) + tumLine(shiftedBy({4, 0, 0})));
  scratch.write("c/poses/calib.txt", "P0: 1 2 3");
  EXPECT_EQ(second_x("c"), 4);
  scratch.write("d/poses.txt", "1630577758.9 0 0 0 0 0 0 1\n1630577759.1 4 0 0 0 0 0 1");
  EXPECT_NEAR(second_x("d"), 3, 1e-4);
  scratch.write("a/times.txt", "time [ms]\n0\n100");
  EXPECT_EQ(openDataset(scratch / "a").frames[1].time_s, 0.1);
  EXPECT_FALSE(timesInFileNames({"1630577758_000001.png", "1630577758_000002.png"})[0]);
}

TEST_F(Layouts, InstantNgpWithAFieldOfViewAndALostPose) {
  std::string frames = R"({"depth_path": "NaN.png", "transform_matrix": [)" +
                       replaced("x,x,x,x,x,x,x,x,x,x,x,NaN]}", 'x', "-Infinity");
  forEachShot([&](size_t i, const Shot& shot) {
    writeDepth(concat("in/d", i, ".png"), shot, 4000);
    writeImage(scratch / concat("in/c", i, ".png"), shot.color);
    frames += concat(
        R"(, {"file_path": "c)", i, R"(", "depth_path": "d)", i, R"(.png", "transform_matrix": [)",
        replaced(matrixLine(shot.world_from_camera * kOpenGlFromOpenCv), ' ', ","), "]}");
  });
  const auto write = [&](const std::string& keys) {
    scratch.write("in/transforms.json",
                  concat("{", keys, R"(, "integer_depth_scale": 0.00025, "camera_angle_x": )",
                         exactText(2 * std::atan(80.0 / 150)), R"(, "frames": [)", frames, "]}"));
  };
  write(R"("camera_model": "SIMPLE_RADIAL")");
  EXPECT_TRUE(mentions(expectSphere("nerfstudio").err, {"NaN.png", "lost"}));
  EXPECT_NEAR(openDataset(scratch / "in").frames[1].camera.intrinsics.fy, 150, 1e-10);
  write(R"("camera_model": "RADIAL", "k2": 0.5)");
  EXPECT_TRUE((openDataset(scratch / "in").frames[1].camera.lens == Lens{false, {0, 0.5}, {}, {}}));
  write(R"("is_fisheye": true)");
  EXPECT_TRUE(openDataset(scratch / "in").frames[1].camera.lens.fisheye);
}

TEST_F(Layouts, BundleFusion) {
  forEachShot([&](size_t i, const Shot& shot) {
    writeDepth(concat("in/frame-", i, ".depth.png"), shot, 5000);
    writeImage(scratch / concat("in/frame-", i, ".color.jpg"), shot.color);
    scratch.write(concat("in/frame-", i, ".pose.txt"), matrixText(shot.world_from_camera));
  });
  scratch.write("in/info.txt",
                "m_sensorName = Structure Sensor\nm_depthShift = 5000\n"
                "m_calibrationColorIntrinsic = 151 0 79.5 0 0 151 59.5 0 0 0 1 0 0 0 0 1 \n"
                "m_calibrationDepthIntrinsic = 150 0 79.5 0 0 150 59.5 0 0 0 1 0 0 0 0 1 \n");
  expectSphere("7-Scenes");
  EXPECT_EQ(openDataset(scratch / "in").color_camera.value_or(Camera{}).intrinsics.fx, 151);
}

TEST_F(Layouts, ScanNetWithResizedDepth) {
  writeDepthAndColor("in/depth/", "in/color/");
  forEachShot([&](size_t i, const Shot& shot) {
    scratch.write(concat("in/pose/", i, ".txt"), matrixText(shot.world_from_camera));
  });
  scratch.write("in/intrinsic/intrinsic_depth.txt", "600 0 319.5\n0 600 239.5\n0 0 1");
  expectSphere("ScanNet");
}

TEST(ColmapImages, NamesMayBeNumbers) {
  for (const std::string keypoints : {"\n", "", "1 2 -1 3 4 5 6 7 8 9 10 11\n"}) {
    const std::string text =
        concat("1 1 0 0 0 0 0 0 1 007\n", keypoints, "2 1 0 0 0 0 0 0 1 008\n", keypoints);
    const std::vector<ColmapImage> images = parseColmapImages(text, false, "images.txt");
    ASSERT_EQ(images.size(), 2U);
    EXPECT_EQ(images[1].name, "008");
  }
}

TEST_F(Layouts, ArkitScenesSkipsAFrameWithNoIntrinsics) {
  for (const char* time : {"1.000", "2.000"})
    writeDepth(concat("in/lowres_depth/42_", time, ".png"), shots[0]);
  scratch.write("in/lowres_wide_intrinsics/42_1.000.pincam", "160 120 150 150 79.5 59.5");
  scratch.write("in/lowres_wide.traj", "1 0 0 0 0 0 0\n2 0 0 0 0 0 0");
  const Outcome outcome = run(scratch / "in", "-o", scratch / "mesh.ply", "--json");
  EXPECT_EQ(outcome.number("frames_fused"), 1);
  EXPECT_TRUE(mentions(outcome.err, {"42_2.000.png", "no intrinsics"}));
}

TEST_F(Layouts, WhatIsNoDatasetGetsDirections) {
  writeShots(scratch / "in/room", shots);
  scratch.write("in/room.zip", "packed");
  EXPECT_TRUE(refused(run("info", scratch / "in"), {toText(scratch / "in/room"), "7-Scenes"}));
  EXPECT_TRUE(refused(run("info", scratch.write("a.E57", "scan")), {"E57 scan", "CloudCompare"}));
  scratch.write("raw/scene.sens", "stream");
  EXPECT_TRUE(refused(run("info", scratch / "raw"), {"scene.sens", "SensReader"}));
  for (const char* name : {"app/depth_00000.png", "app/depth_00001.png", "app/frame_00000.json"})
    scratch.write(name, "not read");
  EXPECT_TRUE(refused(run("info", scratch / "app"), {"frame_00000.json"}));
}

TEST_F(Layouts, AConfigsSecondDocumentIsNotDropped) {
  writeShots(scratch / "in", shots);
  scratch.write("in/tsdf_fuse.yaml", "---\nvoxel: 0.1\n---\ndepth-scale: 5000\n");
  EXPECT_TRUE(refused(run("info", scratch / "in"), {"tsdf_fuse.yaml", "several YAML documents"}));
  scratch.write("in/tsdf_fuse.yaml", "%YAML 1.2\n# A room.\n---\nvoxel: 0.1\n...\n");
  EXPECT_EQ(run("info", scratch / "in").status, 0);
  // A stray comma makes the YAML library list documents without end.
  scratch.write("in/tsdf_fuse.yaml", ", voxel: 0.1");
  EXPECT_TRUE(refused(run("info", scratch / "in"), {"tsdf_fuse.yaml", "comma"}));
}

}  // namespace
}  // namespace tsdf
