// What sensors bring, what goes wrong with it, and the options for quality.

#include <cmath>
#include <csignal>

#include "apps/cli/process.h"
#include "base/binary.h"
#include "io/image/decoders.h"
#include "io/image/image_file.h"
#include "io/mesh/mesh_reader.h"
#include "pipeline/fusion/fusion.h"
#include "pipeline/fusion/resume.h"
#include "support/mesh_facts.h"
#include "support/program.h"
#include "support/scenes.h"

namespace tsdf {
namespace {

namespace fs = std::filesystem;

constexpr Rgba kRed = makeRgba(255, 0, 0);
constexpr Rgba kBlue = makeRgba(0, 0, 255);

template <typename T, typename Value>
Image imageOf(int width, int height, const Value& value) {
  const ChannelType type = std::same_as<T, float>      ? ChannelType::kFloat32
                           : std::same_as<T, uint16_t> ? ChannelType::kUint16
                                                       : ChannelType::kUint8;
  Image image(width, height, type, std::same_as<T, Rgba> ? 4 : 1);
  for (int pixel = 0; pixel < width * height; ++pixel)
    image.data<T>()[pixel] = static_cast<T>(value(pixel % width, pixel / width));
  return image;
}

std::string npyFile(const std::string& header, std::string_view values) {
  return concat("\x93NUMPY\x01", '\0', static_cast<char>(header.size()), '\0', header, values);
}

class Sensor : public testing::Test {
 protected:
  void SetUp() override { writeShots(folder, listOf(wallShot())); }

  template <typename... Words>
  Outcome fuse(const Words&... words) {
    return run(folder, "--voxel", "0.02", "-o", mesh, "--json", words...);
  }

  void writeWalls(int count) {
    for (int i = 0; i < count; ++i)
      writeShot(folder, i, wallShot(1000, shiftedBy({0.01 * i, 0, 0})));
  }

  void writeSphere(const std::function<Pose(const Pose&)>& as_written) {
    std::vector<Shot> shots = sphereShots();
    for (Shot& shot : shots) shot.world_from_camera = as_written(shot.world_from_camera);
    writeShots(folder, shots);
  }

  /// The warning must name the option, and the option must cure it.
  template <typename... Words>
  void expectCure(const Words&... words) {
    EXPECT_TRUE(mentions(fuse().err, {"views disagree", "with " + join({words...}, " ") + "."}));
    EXPECT_EQ(fuse(words...).err, "");
    const MeshFacts facts(readMeshOrCloud(mesh));
    EXPECT_EQ(facts.border_edges, 0U);
    EXPECT_NEAR(facts.volume_m3, 0.113, 0.006);
  }

  /// The greatest distance in z of a vertex from the plane z = 1 + slope * x.
  [[nodiscard]] double offPlaneM(double slope = 0) const {
    double worst_m = 0;
    for (const auto& [at_m, normal, seen] : readMeshOrCloud(mesh).vertices)
      worst_m = std::max(worst_m, std::fabs(at_m.z - 1 - slope * at_m.x));
    return worst_m;
  }

  Scratch scratch;
  Path folder = scratch / "in";
  Path depth = folder / "frame-000000.depth.png";
  Path color = folder / "frame-000000.color.png";
  Path mesh = scratch / "mesh.ply";
};

TEST_F(Sensor, InvertedPosesAreDiagnosed) {
  writeSphere([](const Pose& pose) { return pose.inverse(); });
  expectCure("--invert-poses");
}

TEST_F(Sensor, OpenGlAxesAreDiagnosed) {
  writeSphere([](const Pose& pose) { return pose * kOpenGlFromOpenCv; });
  expectCure("--camera-axes", "opengl");
}

TEST_F(Sensor, QuaternionsWithWFirstAreDiagnosed) {
  std::string lines;
  writeSphere([&](const Pose& pose) {
    const auto [w, q] = quaternionOf(pose.rotation);
    const Double3 t = pose.translation_m;
    for (const double number : {t.x, t.y, t.z, w, q.x, q.y, q.z}) lines += exactText(number) + " ";
    lines += "\n";
    return pose;
  });
  scratch.write("in/poses.txt", lines);
  scratch.write("in/tsdf_fuse.yaml", "poses: poses.txt");
  expectCure("--quaternion-order", "wxyz");
}

TEST_F(Sensor, ViewsThatDoNotOverlapDrawNoWarning) {
  for (int i = 0; i < 5; ++i) writeShot(folder, i, wallShot(1000, shiftedBy({2.0 * i, 0, 0})));
  EXPECT_EQ(fuse().err, "");
}

TEST_F(Sensor, RealDataDrawsAWarningOnlyWhenMisread) {
  TSDF_NEEDS_REAL_DATA();
  const Path kitchen = realData("kitchen");
  EXPECT_EQ(run("info", kitchen).err, "");
  EXPECT_EQ(run("info", realData("tum-fr1-rpy")).err, "");
  EXPECT_TRUE(mentions(run("info", kitchen, "--invert-poses").err, {"with no --invert-poses"}));
  EXPECT_TRUE(
      mentions(run("info", kitchen, "--camera-axes", "opengl").err, {"--camera-axes opencv"}));
  EXPECT_TRUE(mentions(run("info", kitchen, "--depth-scale", "5000").err, {"--depth-scale 1000"}));
}

TEST_F(Sensor, EachFrameWithNoReadingsIsNamedAndTheRunGoesOn) {
  const std::string expected = fuse().digest();
  writeShot(folder, 1, wallShot(0));
  writeShot(folder, 2, wallShot(0));
  const Outcome outcome = fuse();
  EXPECT_EQ(outcome.digest(), expected);
  EXPECT_TRUE(mentions(outcome.err, {"frame-000001", "frame-000002", "no readings"}));
}

TEST_F(Sensor, AFrameWithIntrinsicsOfItsOwnJoinsTheSheet) {
  writeShot(folder, 1, wallShot(1000, {}, {{100, 100, 63.5, 47.5}, 128, 96}));
  scratch.write("in/frame-000001.intrinsics.txt", "100 100 63.5 47.5");
  const Outcome outcome = fuse();
  EXPECT_EQ(outcome.err, "");
  const MeshFacts facts(readMeshOrCloud(mesh));
  EXPECT_EQ(facts.components, 1U);
  EXPECT_NEAR(facts.bounds.size().x, 1.26, 0.04);
  scratch.write("cameras/0.txt", "50 50 31.5 23.5");
  scratch.write("cameras/1.json", R"({"fx": 100, "fy": 100, "cx": 63.5, "cy": 47.5})");
  fs::rename(folder / "frame-000001.intrinsics.txt", scratch / "unused.txt");
  EXPECT_EQ(fuse("--intrinsics", scratch / "cameras").digest(), outcome.digest());
}

TEST_F(Sensor, ColourOfAnyKindLeavesTheGeometryAlone) {
  const std::string expected = fuse().digest();
  for (const Image& image : {imageOf<Rgba>(64, 48, [](int, int) { return kRed; }),
                             imageOf<Rgba>(256, 192, [](int, int) { return kRed; }),
                             imageOf<uint8_t>(64, 48, [](int, int) { return 255; })}) {
    writeImage(color, image);
    EXPECT_EQ(fuse().digest(), expected);
    EXPECT_EQ(channelOf(readMeshOrCloud(mesh).vertices[0].color, 0), 255U);
  }
  writeImage(color, imageOf<Rgba>(64, 64, [](int, int) { return kRed; }));
  EXPECT_TRUE(refused(fuse(), {"color.png", "64x64", "--color-intrinsics"}));
}

TEST_F(Sensor, ColourFromACameraOfItsOwnLandsWhereItWasSeen) {
  // The image changes colour on its camera's axis, which is 0.2 m to the right.
  writeImage(color, imageOf<Rgba>(200, 100, [](int u, int) { return u < 100 ? kRed : kBlue; }));
  ASSERT_EQ(
      fuse("--color-intrinsics", "90,90,99.5,49.5", "--color-extrinsic", "0.2,0,0,0,0,0,1").err,
      "");
  for (const auto& [at_m, normal, seen] : readMeshOrCloud(mesh).vertices) {
    if (std::fabs(at_m.x - 0.2) < 0.03) continue;
    ASSERT_EQ(seen, at_m.x < 0.2 ? kRed : kBlue) << at_m.x;
  }
}

TEST_F(Sensor, IntrinsicsInEveryFormAreTheSameAndMisfitsDrawAWarning) {
  const std::string expected = fuse().digest();
  scratch.write("in/camera-intrinsics.txt", "50 0 31.5 0\n0 50 23.5 0\n0 0 1 0\n0 0 0 1\n");
  EXPECT_EQ(fuse().digest(), expected);
  scratch.write("in/camera-intrinsics.txt", "50 0 31.5\n0 50\n0 0 1\n");
  EXPECT_TRUE(refused(fuse(), {"camera-intrinsics.txt", "8 numbers"}));
  EXPECT_TRUE(mentions(fuse("--intrinsics", "100,100,63.5,47.5").err, {"another image size"}));
}

TEST_F(Sensor, RangeAlongTheRayBecomesFlat) {
  writeImage(depth, imageOf<uint16_t>(64, 48, [](int u, int v) {
               return v == 0
                          ? 65535
                          : std::round(1000 * length(Double3{(u - 31.5) / 50, (v - 23.5) / 50, 1}));
             }));
  fuse();
  EXPECT_GT(offPlaneM(), 0.2);
  fuse("--depth-is-range", "--max-depth", "100");
  EXPECT_LT(offPlaneM(), 0.002);
}

TEST_F(Sensor, DistortionIsUndone) {
  const auto radial = [](double r) { return r * (1 - 0.2 * r * r + 0.05 * std::pow(r, 4)); };
  const auto fisheye = [](double r) {
    return std::atan(r) * (1 + 0.1 * std::pow(std::atan(r), 2));
  };
  scratch.write("in/camera-intrinsics.txt", "250 250 159.5 119.5");
  for (const bool is_fisheye : {false, true}) {
    writeImage(depth, imageOf<uint16_t>(320, 240, [&](int u, int v) {
                 const double bent = std::hypot(u - 159.5, v - 119.5) / 250;
                 double r = bent;
                 for (int i = 0; i < 40; ++i) r += bent - (is_fisheye ? fisheye(r) : radial(r));
                 return std::round(1000 / (1 - 0.5 * (u - 159.5) / 250 * r / bent));
               }));
    fuse();
    EXPECT_GT(offPlaneM(0.5), 0.04);
    is_fisheye ? fuse("--fisheye", "0.1,0,0,0") : fuse("--distortion", "-0.2,0.05,0,0");
    EXPECT_LT(offPlaneM(0.5), 0.008);
  }
}

TEST(Projector, FollowsOpenCvsModelAndDoesNotFoldBack) {
  const std::vector<double> terms{0.1, 0.2, 0.01, 0.02, 0.3, 0.4, 0.5, 0.6};
  // At (0.4, 0.3) the radial factor is 1.0421875 / 1.140625, so x is 0.379279 and y is 0.283210.
  EXPECT_EQ(Projector({{1000, 1000, 0, 0}, 1000, 1000, Lens::of(terms, false, "")})
                .pixelOf({0.4, 0.3, 1}),
            283379);
  const Projector barrel(
      {{100, 100, 99.5, 99.5}, 200, 200, Lens::of(std::vector{-0.3}, false, "")});
  EXPECT_GE(barrel.pixelOf({0.9, 0, 1}), 0);
  EXPECT_EQ(barrel.pixelOf({1.7, 0, 1}), -1);
}

TEST_F(Sensor, AMaskOfAnySizeRemovesDepth) {
  const Path mask = scratch / "masks/0.png";
  writeImage(mask, imageOf<uint8_t>(128, 96, [](int u, int) { return u < 64 ? 0 : 255; }));
  ASSERT_EQ(fuse("--masks", mask.parent_path()).status, 0);
  EXPECT_NEAR(MeshFacts(readMeshOrCloud(mesh)).bounds.min_m.x, 0, 0.021);
  writeImage(mask, imageOf<uint8_t>(64, 48, [](int, int) { return 0; }));
  EXPECT_TRUE(refused(fuse("--masks", mask), {"every reading is masked"}));
}

TEST_F(Sensor, DepthInEveryFormatGivesTheSameVolume) {
  const auto digest_of = [&](const std::string& name) {
    return run(scratch / name, "--intrinsics", "50,50,31.5,23.5", "--voxel", "0.02", "-o", mesh,
               "--json")
        .digest();
  };
  const float none[] = {0, -1, std::nanf(""), INFINITY, 3e38F};
  const Image metres =
      imageOf<float>(64, 48, [&](int u, int v) { return v < 9 ? none[u % 5] : 1.0F; });
  const Image millimetres = imageOf<uint16_t>(64, 48, [](int, int v) { return v < 9 ? 0 : 1000; });
  for (const std::string name : {"png", "pgm", "tif"}) {
    writeImage(scratch / concat(name, "/0.", name), millimetres);
    EXPECT_EQ(digest_of(name), digest_of("png")) << name;
  }
  scratch.write("npy/0.npy",
                npyFile("{'descr': '<f4', 'fortran_order': False, 'shape': (48, 64, 1), }",
                        {metres.data<char>(), metres.bytes()}));
  for (const std::string name : {"tiff", "exr", "pfm"}) {
    writeImage(scratch / concat(name, "/0.", name), metres);
    EXPECT_EQ(digest_of(name), digest_of("npy")) << name;
  }
  EXPECT_LT(offPlaneM(), 0.001);
}

TEST(Npy, ReadsEveryOrderAndRefusesWhatIsNoImage) {
  Image image;
  const auto decode = [&](const std::string& type, const std::string& rest,
                          std::string_view values) {
    return errorOf([&] {
      decodeNpy(bytesOf(npyFile("{'descr': '" + type + "', " + rest, values)), "a.npy", image);
    });
  };
  decode(">u2", "'fortran_order': True, 'shape': (2, 2)}", "\1\1\1\2\1\3\1\4");
  EXPECT_EQ(image.valueAt(1), 259);
  decode("<f2", "'shape': (1, 2)}", "\x01\x3c\x01\xc0");
  EXPECT_EQ(image.valueAt(0), 1 + 1.0F / 1024);
  EXPECT_EQ(image.valueAt(1), -2 - 2.0F / 1024);
  decode("<i2", "'shape': (1, 1)}", "\xfe\xff");
  EXPECT_EQ(image.valueAt(0), -2);
  EXPECT_TRUE(mentions(decode("<f4", "'shape': (9000, 9000)}", "1234"), {"a.npy", "cut off"}));
  EXPECT_TRUE(mentions(decode("<f4", "'shape': (99999, 2)}", ""), {"16384"}));
  EXPECT_TRUE(mentions(decode("<f4", "'shape': (5, 4, 3)}", ""), {"(5, 4, 3)"}));
  EXPECT_TRUE(mentions(decode("|O", "'shape': (1, 1)}", ""), {"not a plain number"}));
}

TEST_F(Sensor, BadFramesAreErrorsUnlessTheyMayBeSkipped) {
  writeWalls(4);
  const std::string expected = fuse("--frames", "1:3").digest();
  scratch.write("in/frame-000000.depth.png", "broken");
  fs::remove(folder / "frame-000003.pose.txt");
  EXPECT_EQ(fuse().status, 2);
  const Outcome outcome = fuse("--skip-bad-frames");
  EXPECT_EQ(outcome.digest(), expected);
  EXPECT_EQ(outcome.number("frames_skipped"), 2);
  EXPECT_TRUE(mentions(outcome.err, {"frame-000000.depth.png", "frame-000003.pose.txt"}));
  EXPECT_TRUE(refused(fuse("--skip-bad-frames", "--frames", "0"), {"could not be read"}));
}

TEST_F(Sensor, AnInterruptEndsTheRunAfterItsBatch) {
  writeWalls(80);
  FusionOptions options;
  options.inputs.push_back({folder});
  options.inputs[0].dataset.frames = {1, -2, 2};
  const FusionPlan plan = planFusion(options);
  // A shell may have told this process to ignore SIGINT.
  const InterruptGuard guard;
  std::raise(SIGTERM);
  Observer observer;
  observer.should_stop = InterruptGuard::interrupted;
  const Fusion fusion = tsdf::fuse(plan, options, observer);
  EXPECT_TRUE(fusion.interrupted);
  EXPECT_EQ(fusion.map->header().frameCount(), 32U);
}

TEST_F(Sensor, OnlyALargeJobWaitsForAGpu) {
  FusionOptions options;
  options.inputs.push_back({folder});
  FusionPlan plan = planFusion(options);
  EXPECT_EQ(chooseBackend(plan.jobs, plan.settings.voxel_size_m, options), BackendKind::kCpu);
  plan.jobs.resize(200000, plan.jobs[0]);
  // Poses are found on the CPU in any case, so they move the break-even point not at all.
  FusionOptions tracking = options;
  tracking.track = tracking.refine = true;
  for (size_t count = 1; count < plan.jobs.size(); count *= 2) {
    const std::span jobs(plan.jobs.data(), count);
    EXPECT_EQ(chooseBackend(jobs, plan.settings.voxel_size_m, tracking),
              chooseBackend(jobs, plan.settings.voxel_size_m, options));
  }
  EXPECT_EQ(chooseBackend(plan.jobs, plan.settings.voxel_size_m, options), BackendKind::kAuto);
}

TSDF_ON_EACH_BACKEND(Quality);

TEST_P(Quality, SensorWeightingKeepsAThinSlabThin) {
  const Pose behind{{{-1, 0, 0}, {0, 1, 0}, {0, 0, -1}}, {0, 0, 2.04}};
  const std::vector<Shot> shots = listOf(wallShot(), wallShot(1000, behind));
  const auto thickness_m = [&](Weighting weighting) {
    Bounds middle;
    for (const auto& [at_m, normal, color] :
         fused(GetParam(), {0.01, 0.08, weighting}, shots).mesh()().vertices) {
      if (std::hypot(at_m.x, at_m.y) < 0.2) middle.take(at_m);
    }
    return middle.size().z;
  };
  EXPECT_GT(thickness_m(Weighting::kSensor), 0.039);
  EXPECT_LT(thickness_m(Weighting::kSensor), 0.08);
  EXPECT_GT(thickness_m(Weighting::kConstant), 0.11);
}

TEST_P(Quality, CarvingRemovesWhatHasMovedAway) {
  std::vector<Shot> shots;
  for (int i = 0; i < 22; ++i) {
    shots.push_back(wallShot());
    if (i < 2) paint(shots.back(), 22, 14, 42, 34, 500);
  }
  SparseVolume volume = fused(GetParam(), kWallSettings, shots);
  EXPECT_NEAR(MeshFacts(volume.mesh()()).bounds.min_m.z, 0.5, 0.01);
  volume.integrate(framesOf(shots), Pass::kCarve);
  const MeshFacts carved(volume.mesh()());
  EXPECT_EQ(carved.components, 1U);
  EXPECT_NEAR(carved.bounds.min_m.z, 1, 0.002);
}

TEST_P(Quality, AReadingPastTheRangeClearsWhatIsWithinIt) {
  std::vector<Shot> shots;
  for (int i = 0; i < 22; ++i) {
    shots.push_back(wallShot(i % 2 == 0 ? 6000 : 4010));
    paint(shots.back(), 0, 0, 12, 48, 2000);
    if (i < 2) paint(shots.back(), 22, 14, 42, 34, 1000);
  }
  // This frame's wall is past the others' range, where they must clear nothing.
  shots.push_back(wallShot(3000, shiftedBy({0, 0, 1.5})));
  std::vector<DepthFrame> frames = framesOf(shots);
  for (DepthFrame& frame : frames) frame.range.max_m = 4;
  for (const Weighting weighting : {Weighting::kConstant, Weighting::kSensor}) {
    std::vector<std::pair<Hash, Hash>> digests;
    for (const BackendKind kind : {GetParam(), BackendKind::kCpu}) {
      SparseVolume volume = emptyVolume(kind, {0.02, 0, weighting});
      volume.integrate(frames);
      const MeshFacts whole(volume.mesh()());
      volume.integrate(frames, Pass::kCarve);
      const MeshFacts carved(volume.mesh()());
      EXPECT_NEAR(whole.bounds.min_m.z, 1, 0.01);
      EXPECT_NEAR(carved.bounds.min_m.z, 2, 0.01);
      EXPECT_GT(carved.area_m2, whole.area_m2 - 0.4);
      digests.push_back(digestsOf(volume));
    }
    EXPECT_EQ(digests[0], digests[1]);
  }
}

}  // namespace
}  // namespace tsdf
