// The colours of models whose photos are late, have a rim or glare, or differ in exposure.

#include "base/file.h"
#include "base/parallel.h"
#include "io/image/image_file.h"
#include "io/mesh/mesh_reader.h"
#include "sensor/exposure.h"
#include "support/program.h"
#include "support/recordings.h"
#include "surface/mesh_picture.h"

namespace tsdf {
namespace {

using Words = std::vector<std::string>;

/// A colour that is off by more than so many levels is spoilt.
constexpr float kSpoiltLevels = 25;

constexpr const char* kCamera = "120,120,79.5,59.5";

/// Squares of 16 cm, each of a colour of its own.
Rgba patchwork(Double3 place_m, Rgba /*color*/) {
  const Double3 square = floorEach(place_m / 0.16);
  Random random(static_cast<int64_t>(square.x * 1000 + square.z));
  return makeRgba(random.integer(40, 240), random.integer(40, 240), random.integer(40, 240));
}

/// A wall at y = 1.
Scene longWall(Rgba (*pattern)(Double3, Rgba) = nullptr, Rgba color = makeRgba(150, 130, 110)) {
  return {{Shape::Kind::kBox, {0, 1.1, 0}, {9, 0.1, 3}, color, 0, 0, pattern}};
}

Pose beforeWall(double x_m, double turn = 0, double z_m = 0) {
  return lookAt({x_m, 0, z_m}, {x_m + turn, 1, z_m}, {0, 0, 1});
}

std::vector<Pose> alongWall(int count, double step_m) {
  std::vector<Pose> poses(count);
  for (int i = 0; i < count; ++i)
    poses[i] = beforeWall(step_m * (i - 0.5 * (count - 1)), 0, 0.1 * (i % 3 - 1));
  return poses;
}

/// Replaces each pixel by `change(levels, column, row)`.
template <typename Change>
void retouch(Shot& shot, const Change& change) {
  Rgba* color = shot.color.data<Rgba>();
  for (int row = 0; row < shot.color.height(); ++row) {
    for (int column = 0; column < shot.color.width(); ++column, ++color)
      *color = colorOf(change(levelsOf(*color), column, row));
  }
}

/// Runs the program on recordings in a scratch folder, and looks at its models.
class Colors : public testing::Test {
 protected:
  StyledMesh modelOf(Words words, const std::string& file = "model.ply") {
    words.insert(words.begin(), toText(scratch / "in"));
    words.insert(words.end(), {"--voxel", "0.02", "--json", "-o", toText(scratch / file)});
    last = runWords(words);
    EXPECT_EQ(last.status, 0) << last.err;
    return readModel(scratch / file, MeshContent::kWithTexture);
  }

  /// The colour camera is stated, which saves the time to fit it.
  StyledMesh texturedModelOf(Words words) {
    words.insert(words.end(), {"--texture", "--triangles", "2000", "--color-intrinsics", kCamera});
    return modelOf(words, "model.glb");
  }

  [[nodiscard]] std::string colorDigest() const { return last.json().at("color_digest"); }

  /// The colours that these poses see of the model, each with the scene's own.
  static std::vector<std::pair<Float3, Float3>> seenOf(const StyledMesh& model, const Scene& scene,
                                                       const std::vector<Pose>& poses) {
    std::vector<std::pair<Float3, Float3>> seen;
    for (const Shot& truth : shotsOf(scene, poses, true)) {
      const Viewpoint view{kHandCamera.width, kHandCamera.height, kHandCamera.intrinsics,
                           truth.world_from_camera};
      const Array<RayPixel> picture = drawMesh(model, view, Shading::kColor, 0);
      for (size_t i = 0; i < picture.size(); ++i) {
        if (picture[i].depth_m > 0)
          seen.emplace_back(levelsOf(picture[i].color), levelsOf(truth.color.data<Rgba>()[i]));
      }
    }
    EXPECT_GT(seen.size(), poses.size() * kHandCamera.width * kHandCamera.height * 9 / 10);
    return seen;
  }

  static double meanError(const StyledMesh& model, const Scene& scene) {
    const auto seen = seenOf(model, scene, {beforeWall(0)});
    double sum = 0;
    for (const auto& [shown, truth] : seen) sum += maxMagnitude(shown - truth);
    return sum / static_cast<double>(seen.size());
  }

  static double spoiltShare(const StyledMesh& model, const Scene& scene) {
    const auto seen = seenOf(model, scene, {beforeWall(0)});
    const auto spoilt = std::ranges::count_if(seen, [](const auto& pair) {
      return maxMagnitude(pair.first - pair.second) > kSpoiltLevels;
    });
    return static_cast<double>(spoilt) / static_cast<double>(seen.size());
  }

  Scratch scratch;
  Outcome last;
};

/// A camera that pans to and fro at up to 2 rad/s, at 15 Hz, in TUM's layout.
class LatePhotos : public Colors {
 protected:
  static constexpr int kFrames = 24;
  static constexpr double kPeriodS = 1.0 / 15;

  static Pose poseAt(double time_s) {
    return beforeWall(0.3 * time_s - 0.2, 0.5 * std::sin(4 * time_s));
  }

  /// The photos are taken `delay_s` after their depths, and stamped `stamp_s` after them.
  void record(double delay_s, double stamp_s, int poses_per_frame = 4) {
    std::string depths;
    std::string photos;
    const auto add = [&](const char* folder, double time_s, const Image& image, std::string& list) {
      const std::string name = concat(folder, "/", fixedText(100 + time_s, 6), ".png");
      writeImage(scratch / ("in/" + name), image);
      list += concat(fixedText(100 + time_s, 6), " ", name, "\n");
    };
    std::filesystem::remove_all(scratch / "in");
    for (int i = 0; i < kFrames; ++i) {
      const double time_s = i * kPeriodS;
      add("depth", time_s, takeShot(scene, kHandCamera, poseAt(time_s)).depth_mm, depths);
      add("rgb", time_s + stamp_s, takeShot(scene, kHandCamera, poseAt(time_s + delay_s)).color,
          photos);
    }
    std::string poses;
    for (int i = 0; i <= (kFrames - 1) * poses_per_frame; ++i) {
      const double time_s = i * kPeriodS / poses_per_frame;
      const Double3 t = poseAt(time_s).translation_m;
      const auto [w, q] = quaternionOf(poseAt(time_s).rotation);
      poses += fixedText(100 + time_s, 6);
      for (const double number : {t.x, t.y, t.z, q.x, q.y, q.z, w})
        poses += " " + exactText(number);
      poses += "\n";
    }
    scratch.write("in/depth.txt", depths);
    scratch.write("in/rgb.txt", photos);
    scratch.write("in/groundtruth.txt", poses);
    scratch.write("in/tsdf_fuse.yaml", "intrinsics: [120, 120, 79.5, 59.5]\ndepth-scale: 1000\n");
  }

  Scene scene = longWall(patchwork);
};

TEST_F(LatePhotos, HaveThePoseOfTheirOwnTime) {
  record(0, 0);
  const double in_step = meanError(modelOf({}), scene);
  record(0.03, 0);
  EXPECT_GT(meanError(modelOf({}), scene), 2.5 * in_step);
  for (const auto& [delay_s, poses_per_frame] : {std::pair{0.03, 4}, {-0.03, 4}, {0.03, 1}}) {
    record(delay_s, delay_s, poses_per_frame);
    EXPECT_LT(meanError(modelOf({}), scene), std::min(15.0, 1.2 * in_step)) << delay_s;
    EXPECT_EQ(last.err, "");
  }
}

TEST_F(LatePhotos, AreTimedByTheirNamesInAFolder) {
  record(0.03, 0.03);
  const double from_lists = meanError(modelOf({}), scene);
  for (const char* list : {"in/depth.txt", "in/rgb.txt"}) std::filesystem::remove(scratch / list);
  EXPECT_NEAR(meanError(modelOf({"--poses", toText(scratch / "in/groundtruth.txt")}), scene),
              from_lists, 0.1);
}

TEST_F(LatePhotos, GiveASharpTextureAlsoForAStoredVolume) {
  record(0, 0);
  const double in_step = meanError(texturedModelOf({}), scene);
  record(0.03, 0.03);
  const Path volume = scratch / "a.tsdf";
  EXPECT_LT(meanError(texturedModelOf({"--volume", toText(volume)}), scene), 1.3 * in_step);
  run("mesh", volume, "--photos", scratch / "in", "--texture", "--triangles", 2000,
      "--color-intrinsics", kCamera, "-o", scratch / "again.glb");
  EXPECT_TRUE(contentOf(scratch / "again.glb") == contentOf(scratch / "model.glb"));
}

TEST_F(LatePhotos, FollowAPathThatWasTrackedAndItsFile) {
  for (int i = -4; i <= 4; ++i) {
    const Double3 centre_m{0.33 * i, 1.05, i % 2 == 0 ? 0.3 : -0.2};
    scene.add({Shape::Kind::kBall, centre_m, {0.2, 0.2, 0.2}, 0, 0, 0, patchwork});
  }
  record(0, 0);
  const double in_step = meanError(modelOf({}), scene);
  record(0.03, 0.03);
  for (const char* name : {"found.txt", "found.tum"}) {
    const std::string file = toText(scratch / name);
    EXPECT_LT(meanError(modelOf({"--track", "--save-poses", file}), scene), 1.5 * in_step);
    EXPECT_EQ(last.err, "");
    const std::string tracked = colorDigest();
    modelOf({"--poses", file});
    EXPECT_EQ(colorDigest(), tracked) << name;
  }
}

TEST_F(Colors, ABlackRimColoursNothing) {
  const Scene scene = longWall();
  std::vector<Shot> shots = shotsOf(scene, alongWall(16, 0.1));
  // The rim has curved sides, as undistorting leaves.
  for (Shot& shot : shots) {
    retouch(shot, [](Float3 levels, int column, int row) {
      const double x = std::fabs(column - 79.5) / 80;
      const double y = std::fabs(row - 59.5) / 60;
      return x > 0.85 + 0.1 * y * y || y > 0.85 + 0.1 * x * x ? Float3{} : levels;
    });
  }
  writeShots(scratch / "in", shots);
  EXPECT_LT(meanError(modelOf({}), scene), 1);
  EXPECT_TRUE(mentions(last.out, {"black rim"}));
  EXPECT_LT(meanError(texturedModelOf({}), scene), 3);

  // The edge of the wall was seen only through the rim.
  const auto grey_vertices = [&](const Words& words) {
    return std::ranges::count(modelOf(words).mesh.vertices, kUncoloredSurface, &Vertex::color);
  };
  EXPECT_GT(grey_vertices({}), 100);
  EXPECT_EQ(grey_vertices({"--fill-holes", "0.3"}), 0);
}

TEST_F(Colors, BlackThingsAndBackgroundsAreNoRim) {
  Scene scene = longWall();
  scene.add({Shape::Kind::kBox, {0, 1, -0.5}, {0.5, 0.01, 0.3}, makeRgba(0, 0, 0)});
  for (const std::vector<Pose>& poses : {alongWall(16, 0.2), std::vector(16, beforeWall(0))}) {
    writeShots(scratch / "in", shotsOf(scene, poses));
    EXPECT_LT(spoiltShare(modelOf({}), scene), 0.03);
    EXPECT_FALSE(mentions(last.out, {"black rim"}));
  }
  std::filesystem::remove_all(scratch / "in");
  writeShots(scratch / "in", sphereShots());
  modelOf({});
  EXPECT_FALSE(mentions(last.out, {"black rim"}));
}

TEST_F(Colors, GlareIsOutvoted) {
  const Scene scene = longWall();
  std::vector<Shot> shots = shotsOf(scene, alongWall(24, 0.09));
  // A lamp beside the camera is mirrored in the middle of each photo, where it is at its best.
  for (Shot& shot : shots) {
    retouch(shot, [](Float3 levels, int column, int row) {
      const double away = std::hypot(column - 79.5, row - 59.5) / 18;
      return levels + Float3{1, 1, 1} * static_cast<float>(250 * std::exp(-away * away));
    });
  }
  writeShots(scratch / "in", shots);
  EXPECT_GT(spoiltShare(modelOf({}), scene), 0.1);
  EXPECT_LT(spoiltShare(modelOf({"--refine"}), scene), 0.02);
  const StyledMesh textured = texturedModelOf({});
  EXPECT_LT(spoiltShare(textured, scene), 0.02);
  EXPECT_LT(meanError(textured, scene), 4);
}

TEST_F(Colors, APasserByWhomTheDepthMissesIsOutvoted) {
  const Scene scene = longWall(patchwork);
  std::vector<Shot> shots = shotsOf(scene, alongWall(16, 0.06));
  writeShots(scratch / "in", shots);
  const double alone = spoiltShare(texturedModelOf({}), scene);
  for (const int i : {6, 7, 8, 9}) {
    retouch(shots[i], [&](Float3 levels, int column, int /*row*/) {
      return std::abs(column - 10 * i) < 25 ? Float3{20, 30, 90} : levels;
    });
  }
  writeShots(scratch / "in", shots);
  EXPECT_LT(spoiltShare(texturedModelOf({}), scene), alone + 0.02);
}

/// A walk along 7 m of wall, whose photos grow twice as bright and dim again.
class SwingingExposure : public Colors {
 protected:
  void record(const Scene& scene, double swings) {
    std::vector<Shot> shots = shotsOf(scene, alongWall(36, 0.2));
    for (size_t i = 0; i < shots.size(); ++i) {
      const double phase = swings * 2 * std::numbers::pi * static_cast<double>(i) / 35;
      const auto gain = static_cast<float>(std::exp2(-0.5 * std::cos(phase)));
      retouch(shots[i], [&](Float3 levels, int /*column*/, int /*row*/) { return levels * gain; });
    }
    writeShots(scratch / "in", shots);
  }

  static std::vector<float> redsOf(const StyledMesh& model) {
    std::vector<float> reds;
    for (const auto& [shown, truth] : seenOf(model, longWall(), alongWall(7, 1)))
      reds.push_back(shown.x);
    return reds;
  }

  static float brightestOverDarkest(const StyledMesh& model) {
    const auto [darkest, brightest] = std::ranges::minmax(redsOf(model));
    return brightest / darkest;
  }
};

TEST_F(SwingingExposure, IsEvenedOutAlongTheWholeWall) {
  for (const double swings : {0.5, 2.0}) {
    record(longWall(), swings);
    EXPECT_GT(brightestOverDarkest(modelOf({})), 1.5);
    EXPECT_LT(brightestOverDarkest(modelOf({"--refine"})), 1.1);
    EXPECT_LT(brightestOverDarkest(texturedModelOf({})), 1.1);
  }
}

TEST_F(SwingingExposure, ClipsNothingThatThePhotosDidNot) {
  // The camera darkens before a bright poster, which at the mean exposure would be past white.
  const Scene scene = longWall([](Double3 place_m, Rgba color) {
    return std::fabs(place_m.x) < 0.3 ? makeRgba(255, 255, 255) : color;
  });
  std::vector<Shot> shots = shotsOf(scene, alongWall(24, 0.28));
  for (Shot& shot : shots) {
    const float gain = std::fabs(shot.world_from_camera.translation_m.x) < 1 ? 1.4F : 2.4F;
    retouch(shot, [&](Float3 levels, int /*column*/, int /*row*/) { return levels * gain; });
    ASSERT_LT(
        channelOf(std::ranges::max(std::span(shot.color.data<Rgba>(), shot.color.pixels())), 0),
        kClippedLevel);
  }
  writeShots(scratch / "in", shots);
  for (const StyledMesh& model : {modelOf({"--balance-colors"}), texturedModelOf({})}) {
    const float poster = seenOf(model, scene, {beforeWall(0)})[60 * 160 + 80].first.x;
    EXPECT_LT(poster, 254);
    EXPECT_GT(poster, 230);
  }
}

TEST_F(SwingingExposure, IsBalancedAlikeInShardsAndByAnyThreads) {
  record(longWall(patchwork), 1);
  modelOf({"--balance-colors", "--threads", "1"});
  const std::string whole = colorDigest();
  const std::string volume = toText(scratch / "a.tsdf");
  modelOf({"--balance-colors", "--frames", ":20", "--volume", volume, "--threads", "3"});
  modelOf({"--balance-colors", "--frames", "20:", "--resume", volume});
  EXPECT_EQ(colorDigest(), whole);
}

TEST_F(Colors, RefiningBalancesUnlessToldNotTo) {
  std::vector<Shot> shots = walkInRoom(6, true);
  retouch(shots[2], [](Float3 levels, int /*column*/, int /*row*/) { return levels * 0.7F; });
  writeShots(scratch / "in", shots);
  const std::string poses = toText(scratch / "poses.txt");
  const auto digest_with = [&](const Words& words) {
    modelOf(words);
    return colorDigest();
  };
  const std::string refined = digest_with({"--refine", "--save-poses", poses});
  EXPECT_EQ(digest_with({"--poses", poses, "--balance-colors"}), refined);
  const std::string plain = digest_with({"--poses", poses});
  EXPECT_NE(plain, refined);
  EXPECT_EQ(digest_with({"--refine", "--balance-colors=false"}), plain);
}

TEST(Exposure, IsSolvedAlongAChainDespiteStraySamplesAndLonePhotos) {
  Random random(7);
  std::vector<std::vector<ColorSample>> samples(41);
  std::vector<Float3> exposures;
  for (int photo = 0; photo < 40; ++photo) {
    const Double3 tint{1, 1, photo % 2 == 0 ? 0.85 : 1.15};
    exposures.push_back((tint * (0.6 + 0.02 * photo) * random.uniform(0.8, 1.2)).as<float>());
    for (int place = 20 * photo; place < 20 * photo + 100; ++place) {
      const auto level = static_cast<float>(Random(place).uniform(40, 120));
      const float stray = random.integer(0, 9) == 0 ? 60 : 0;
      samples[photo].push_back(
          {static_cast<uint64_t>(place), exposures.back() * level + Float3{1, 1, 1} * stray, 1});
    }
  }
  const std::vector<Float3> gains = solveGains(samples);
  const Float3 common = withGains(exposures[20], gains[20]);
  for (int photo = 0; photo < 40; ++photo)
    EXPECT_LT(maxMagnitude(withGains(exposures[photo], gains[photo]) - common), 0.04) << photo;
  EXPECT_EQ(gains[40], (Float3{1, 1, 1}));
}

}  // namespace
}  // namespace tsdf
