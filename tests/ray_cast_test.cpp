#include <sstream>

#include "io/image/image_file.h"
#include "pipeline/demo/street.h"
#include "pipeline/picture_output.h"
#include "support/program.h"
#include "support/scenes.h"
#include "volume/mesh/mesher.h"
#include "volume/raycast/ray_casting.h"
#include "volume/store/volume_file.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(RayCast);

RayScene sceneOf(const VolumeSettings& settings, const std::vector<Shot>& shots) {
  return makeRayScene(*fused(BackendKind::kCpu, settings, shots).blocks(), meshRule(settings, 0));
}

std::vector<RayPixel> cast(BackendKind kind, const RayScene& scene, const Viewpoint& view,
                           Shading shading = Shading::kShaded) {
  const auto caster = makeRayCaster(kind, scene);
  EXPECT_EQ(caster->kind(), kind);
  const auto pixels = caster->cast(makeRayCamera(scene, view, shading));
  return {pixels.begin(), pixels.end()};
}

TEST_P(RayCast, AWallIsAtItsDepthFacesTheCameraAndIsNotSeenFromBehind) {
  const RayScene scene = sceneOf(kWallSettings, listOf(wallShot()));
  // The middle row and column run exactly along cells' faces.
  Viewpoint view{33, 25, {50, 50, 16, 12}, shiftedBy({0.01, 0.01, 0})};
  for (const RayPixel& pixel : cast(GetParam(), scene, view, Shading::kNormal)) {
    ASSERT_NEAR(pixel.depth_m, 1, 1e-4);
    ASSERT_EQ(pixel.color, makeRgba(128, 128, 255));
  }
  view.world_from_camera = lookAt({0, 0, 2}, {}, {0, 1, 0});
  for (const RayPixel& pixel : cast(GetParam(), scene, view)) ASSERT_EQ(pixel.color, 0U);
  for (const RayPixel& pixel : cast(GetParam(), RayScene{0.01, {}, {}, {}, {}}, view)) {
    ASSERT_EQ(pixel.depth_m, 0);
  }
}

TEST_P(RayCast, ASphereHasNoHolesAndNothingAroundItAlsoInUtm) {
  Random random(1);
  for (const Double3 centre_m : {kSphereCentreM, Double3{500000.3, -4100000.7, 90}}) {
    const RayScene scene = sceneOf(kSphereSettings, sphereShots(centre_m));
    for (const double distance_m : {0.9, 1.3, 30.0}) {
      const Double3 away = normalized(Double3{random.noise(), random.noise(), random.noise()});
      const double focal = 200 * distance_m;
      const Viewpoint view{161,
                           150,
                           {focal, focal, 80, 75},
                           lookAt(centre_m + away * distance_m, centre_m, {0, 0, 1})};
      const std::vector<RayPixel> pixels = cast(GetParam(), scene, view);
      for (int i = 0; i < view.width * view.height; ++i) {
        const int row = i / view.width;
        const Double3 ray{(i % view.width - 80) / focal, (row - 75) / focal, 1};
        const double passes_m = length(cross(normalized(ray), Double3{0, 0, distance_m}));
        ASSERT_TRUE(pixels[i].depth_m > 0 || passes_m > kSphereRadiusM - 0.005) << i;
        if (pixels[i].depth_m == 0) continue;
        ASSERT_NEAR(length(ray * pixels[i].depth_m - Double3{0, 0, distance_m}), kSphereRadiusM,
                    0.006);
      }
    }
  }
}

TEST_P(RayCast, GivesTheBitsOfTheTracerOnTheHost) {
  const VolumeFile file(sourcePath("data/references/room.tsdf"));
  const RayScene scene = makeRayScene(*file.blocks(), meshRule(file.header().settings, 0));
  const RayTracer tracer = scene.tracer();
  Random random(2);
  size_t hits = 0;
  for (int i = 0; i < 16; ++i) {
    Viewpoint view = usualCamera(75, 61);
    view.world_from_camera = lookAt(randomPose(random, 3).translation_m, {0, 0, 0.5}, {0, 0, 1});
    const auto shading = static_cast<Shading>(i % 4);
    const RayCamera camera = makeRayCamera(scene, view, shading);
    const std::vector<RayPixel> pixels = cast(GetParam(), scene, view, shading);
    for (size_t pixel = 0; pixel < pixels.size(); ++pixel) {
      const RayPixel expected = tracer.trace(camera, static_cast<int>(pixel));
      ASSERT_EQ(pixels[pixel].depth_m, expected.depth_m);
      ASSERT_EQ(pixels[pixel].color, expected.color);
      hits += isColor(expected.color) ? 1 : 0;
    }
  }
  EXPECT_GT(hits, 15000U);
}

TEST_P(RayCast, SkippingEmptyTilesChangesNoRayAndBlendingChangesLittle) {
  const VolumeFile file(sourcePath("data/references/room.tsdf"));
  const RayScene scene = makeRayScene(*file.blocks(), meshRule(file.header().settings, 0));
  const RayTracer tracer = scene.tracer();
  const auto caster = makeRayCaster(GetParam(), scene);
  const auto on_cpu = makeRayCaster(BackendKind::kCpu, scene);
  Random random(3);
  for (const double reach_m : {0.5, 2.0, 5.0, 9.0}) {
    Viewpoint view = usualCamera(411, 300);
    view.world_from_camera =
        lookAt(randomPose(random, reach_m).translation_m, {0, 0, 0.5}, {0, 0, 1});
    RayCamera camera = makeRayCamera(scene, view, Shading::kShaded);
    const std::vector<RayPixel> full = cast(GetParam(), scene, view);
    camera.is_adaptive = true;
    const std::span<const RayPixel> blended = caster->cast(camera);
    ASSERT_TRUE(
        std::ranges::equal(blended, on_cpu->cast(camera), {}, &RayPixel::color, &RayPixel::color));
    double error = 0;
    for (size_t i = 0; i < full.size(); ++i) {
      const RayPixel expected = tracer.trace(camera, static_cast<int>(i));
      ASSERT_EQ(full[i].depth_m, expected.depth_m);
      ASSERT_EQ(full[i].color, expected.color);
      error += maxMagnitude(levelsOf(blended[i].color) - levelsOf(expected.color));
    }
    EXPECT_GT(error, 0);
    EXPECT_LT(error / static_cast<double>(full.size()), 1.5);
  }
}

TEST_P(RayCast, DepthFromAFusedFramesPoseAgreesWithThatFrame) {
  const Scratch scratch;
  const Outcome outcome = run("render", sourcePath("data/references/room.tsdf"), "--mode", "depth",
                              "--pose", sourcePath("data/room/frame-000002.pose.txt"), "-o",
                              scratch / "depth.png", "--backend", nameOf(GetParam()), "--json");
  EXPECT_EQ(outcome.json().at("backend").get<std::string>(), nameOf(GetParam()));
  Image rendered;
  Image measured;
  readDepthImage(scratch / "depth.png", rendered);
  readDepthImage(sourcePath("data/room/frame-000002.depth.png"), measured);
  ASSERT_EQ(rendered.pixels(), measured.pixels());
  std::vector<float> errors_mm;
  for (size_t i = 0; i < measured.pixels(); ++i) {
    if (measured.valueAt(i) == 0) continue;
    errors_mm.push_back(std::fabs(rendered.valueAt(i) - measured.valueAt(i)));
  }
  std::ranges::sort(errors_mm);
  EXPECT_LT(errors_mm[errors_mm.size() / 2], 15);
  EXPECT_LT(errors_mm[errors_mm.size() * 8 / 10], 50);
}

TEST(Render, TheDefaultViewFillsThePictureAndLooksIntoTheRoom) {
  const Scratch scratch;
  const Outcome outcome = run("render", sourcePath("data/references/room.tsdf"), "--width", "160",
                              "-o", scratch / "room.png", "--json");
  EXPECT_GT(outcome.number("hits"), 0.25 * outcome.number("rays"));
  Image image;
  readColorImage(scratch / "room.png", image);
  EXPECT_EQ(image.height(), 120);
  EXPECT_EQ(image.data<Rgba>()[0], makeRgba(255, 255, 255));
  const std::vector<double> pose = numbersIn(outcome.json().at("world_from_camera"));
  EXPECT_GT(pose[11], 2.5) << "above the walls";
  EXPECT_LT(pose[10], -0.4) << "looking down";
}

TEST(Render, APreviewFromMemoryIsTheDefaultViewOfTheFile) {
  const Scratch scratch;
  const SparseVolume wall = fused(BackendKind::kCpu, {0.1}, listOf(wallShot()));
  writeVolume(scratch / "wall.tsdf", wall.header(), *wall.blocks());
  Call call({}, {});
  Map map(VolumeFile(scratch / "wall.tsdf"), {BackendKind::kCpu});
  writePreview(scratch / "a.png", map, {}, {}, {}, call);
  EXPECT_TRUE(call.warnings().empty());
  EXPECT_EQ(run("render", scratch / "wall.tsdf", "-o", scratch / "b.png").status, 0);
  EXPECT_TRUE(contentOf(scratch / "a.png") == contentOf(scratch / "b.png"));
}

TEST(Render, WithNoColourItShowsHeightsUprightAndCentredHoweverTheSensorWasMounted) {
  const Scratch scratch;
  const Scene scene{{Shape::Kind::kBox, {0, 0, -0.487}, {12, 12, 0.5}},
                    {Shape::Kind::kBox, {0, 10, 1.5}, {6, 1, 1.5}}};
  const Mat3<double> level = Pose().rotation;
  const Mat3<double> pitched = Quaternion{1, {0, 0.2, 0}}.rotation();
  // A path that is tracked from a pitched sensor has a pitched world.
  for (const auto& [world_from_scene, scene_from_sensor] :
       {std::pair(level, Quaternion{0, {1, 0, 0}}.rotation()), {pitched.transposed(), pitched}}) {
    std::vector<Double3> points_m = sweepLidar(scene, shiftedBy({0, 0, 1.8}), 1, 512).points;
    for (int i = 0; i < 30; ++i) points_m.push_back({60.0 + 2 * i, 3.0 * i, 0});
    for (Double3& point_m : points_m) point_m = scene_from_sensor.transposed() * point_m;
    writePcd(scratch / "a.pcd", points_m);
    ASSERT_EQ(run(scratch / "a.pcd", "--poses",
                  scratch.write("pose.txt", matrixText({world_from_scene * scene_from_sensor, {}})),
                  "--voxel", 0.2, "--volume", scratch / "a.tsdf")
                  .status,
              0);
    const Outcome outcome =
        run("render", scratch / "a.tsdf", "--width", 160, "-o", scratch / "a.png", "--json");
    const std::vector<double> pose = numbersIn(outcome.json().at("world_from_camera"));
    const Double3 up = world_from_scene * Double3{0, 0, 1};
    EXPECT_NEAR(dot(Double3{pose[0], pose[4], pose[8]}, up), 0, 0.02) << "the horizon is level";
    EXPECT_NEAR(dot(Double3{pose[2], pose[6], pose[10]}, up), -0.57, 0.03) << "it looks down";
    EXPECT_GT(outcome.number("hits"), 0.08 * outcome.number("rays"));

    Image image;
    readColorImage(scratch / "a.png", image);
    EXPECT_LT(image.valueAt(0, 1), 50) << "the ground is dark";
    Bounds blue;
    Bounds red;
    for (int pixel = 0; pixel < 160 * 120; ++pixel) {
      const double blueness = image.valueAt(pixel, 2) - image.valueAt(pixel, 0);
      if (std::fabs(blueness) > 50)
        (blueness > 0 ? blue : red).take(Int3{pixel % 160, pixel / 160, 0}.as<double>());
    }
    ASSERT_FALSE(red.empty());
    EXPECT_LT(red.centre().y, blue.centre().y);
    EXPECT_NEAR(blue.centre().x, 80, 12);
  }
}

TEST(Render, ASliceIsBlueInFrontOfAWallAndRedBehindIt) {
  const Scratch scratch;
  const SparseVolume wall = fused(BackendKind::kCpu, kConstantWallSettings, listOf(wallShot()));
  writeVolume(scratch / "wall.tsdf", wall.header(), *wall.blocks());
  const Json slice = run("render", scratch / "wall.tsdf", "--slice", "y=0.01", "-o",
                         scratch / "slice.png", "--json")
                         .json()
                         .at("slice");
  Image image;
  readColorImage(scratch / "slice.png", image);
  const auto blue_over_red = [&](double z_m) {
    const double row = ((slice.at("max").get<std::vector<double>>()[2] - z_m) / 0.02 + 0.5) *
                       slice.at("zoom").get<double>();
    const size_t pixel = static_cast<size_t>(row) * image.width() + image.width() / 2;
    return image.valueAt(pixel, 2) - image.valueAt(pixel, 0);
  };
  EXPECT_GT(blue_over_red(0.95), 50);
  EXPECT_LT(blue_over_red(1.05), -50);
}

TEST(Render, RefusesWhatItCannotDraw) {
  const Scratch scratch;
  const Path room = sourcePath("data/references/room.tsdf");
  const Path png = scratch / "a.png";
  EXPECT_TRUE(refused(run("render", room, "-o", scratch / "a.jpg", "--mode", "depth"), {".png"}));
  EXPECT_TRUE(refused(run("render", room, "-o", png, "--slice", "w=1"), {"--slice", "z=1.2"}));
  EXPECT_TRUE(refused(run("render", room, "-o", png, "--slice", "z=99"), {"--slice"}));
  EXPECT_TRUE(refused(run("render", room, "-o", png, "--eye", "1,1,1"), {"--target"}));
  EXPECT_TRUE(refused(run("render", room, "-o", png, "--eye", "1e12,0,0", "--target", "0,0,0"),
                      {"from the volume"}));
  EXPECT_TRUE(refused(run("render", room, "-o", png, "--min-weight", "99"), {"--min-weight"}));
  EXPECT_TRUE(mentions(
      run("render", room, "-o", png, "--width", "64", "--mode", "depth", "--depth-scale", "50000")
          .err,
      {"16 bits"}));
}

}  // namespace
}  // namespace tsdf
