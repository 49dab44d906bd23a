// Tracking: how well, with which bits, and when it must give up.

#include <set>

#include "base/parallel.h"
#include "pipeline/demo/room.h"
#include "pipeline/demo/street.h"
#include "slam/odometry.h"
#include "slam/path_error.h"
#include "support/recordings.h"
#include "support/testing.h"
#include "volume/cpu/instruction_sets.h"

namespace tsdf {
namespace {

using Steps = std::vector<Odometry::Step>;

/// Only the first frame is told its pose.
Steps tracked(const std::vector<Shot>& shots, const MapOptions& options, bool with_color = true) {
  Odometry odometry(options);
  Steps steps;
  for (const Shot& shot : shots) {
    DepthFrame frame = shot.frame(with_color);
    if (std::ranges::any_of(steps, [](const auto& step) { return !step.is_lost; }))
      frame.world_from_camera = {};
    steps.push_back(odometry.track(frame));
  }
  return steps;
}

/// A letter for each frame: '.' within `most_m` of the truth, 'L' lost, and 'W' in a wrong place.
std::string verdicts(const Steps& steps, const std::vector<Shot>& shots, double most_m = 0.03) {
  std::string letters;
  for (size_t i = 0; i < steps.size(); ++i) {
    const bool is_right = gapM(steps[i].world_from_sensor, shots[i].world_from_camera) < most_m;
    letters += steps[i].is_lost ? 'L' : ".W"[is_right ? 0 : 1];
  }
  return letters;
}

std::string bitsOf(const Steps& steps) {
  std::string bits;
  for (const Odometry::Step& step : steps)
    bits += concat(matrixText(step.world_from_sensor), exactText(step.agreement), " ");
  return bits;
}

std::vector<Pose> sidewaysAlong(Double3 start_m, Double3 step_m, Double3 facing, int count) {
  std::vector<Pose> poses(count);
  for (int i = 0; i < count; ++i) {
    const Double3 eye_m = start_m + step_m * (i + 0.5 * std::sin(i));
    poses[i] = lookAt(eye_m, eye_m + facing, {0, 0, 1});
  }
  return poses;
}

TSDF_ON_EACH_BACKEND(Tracking);

TEST_P(Tracking, FollowsACameraWithTheBitsOfOneThread) {
  const std::vector<Shot> shots = walkInRoom(30);
  const Steps steps = tracked(shots, {GetParam()});
  EXPECT_EQ(verdicts(steps, shots, 0.012), std::string(30, '.'));
  for (const int threads : {1, 5})
    withThreads(threads,
                [&] { EXPECT_EQ(bitsOf(tracked(shots, {BackendKind::kCpu})), bitsOf(steps)); });
}

TEST_P(Tracking, NeedsNoOptionForAFigurineOrFarFromTheOrigin) {
  const std::vector<Shot> shots = walkInRoom(12);
  for (const double scale : {0.05, 20.0}) {
    const Double3 place_m{494428.61, 4877455.58, 131.57};
    Odometry odometry({GetParam()});
    for (const Shot& shot : shots) {
      DepthFrame frame = shot.frame();
      frame.units_per_m /= scale;
      frame.world_from_camera.translation_m =
          frame.world_from_camera.translation_m * scale + place_m;
      const Odometry::Step step = odometry.track(frame);
      EXPECT_FALSE(step.is_lost);
      EXPECT_LT(
          length(step.world_from_sensor.translation_m - frame.world_from_camera.translation_m),
          0.01 * scale);
    }
  }
}

TEST_P(Tracking, ACoveredLensLosesOnlyItsOwnFrames) {
  std::vector<Shot> shots = walkInRoom(24);
  for (const int i : {0, 8, 9, 10}) paint(shots[i], 0, 0, 160, 120, 0);
  // A hand just before the lens is a small flat wall.
  for (const int i : {16, 17}) paint(shots[i], 0, 0, 160, 120, 90);
  EXPECT_EQ(verdicts(tracked(shots, {GetParam()}), shots), "L.......LLL.....LL......");
}

TEST_P(Tracking, AfterAJumpItFindsAKnownPlaceOrStaysLost) {
  std::vector<Pose> poses;
  for (const auto& [first, end] : {std::pair(0, 24), {3, 8}, {60, 64}, {15, 19}}) {
    for (int step = first; step < end; ++step)
      poses.push_back(stepInRoom(step + (poses.size() < 24 ? 0 : 0.4)));
  }
  const std::vector<Shot> shots = shotsOf(furnishedRoom(), poses);
  for (const bool with_color : {true, false}) {
    const Steps steps = tracked(shots, {GetParam()}, with_color);
    const std::string letters = verdicts(steps, shots);
    EXPECT_EQ(letters.substr(0, 29) + letters.substr(33), std::string(33, '.'));
    EXPECT_FALSE(mentions(letters, {"W"})) << letters;
    EXPECT_EQ(bitsOf(steps), bitsOf(tracked(shots, {BackendKind::kCpu}, with_color)));
  }
}

TEST_P(Tracking, RandomJumpsNeverEndInAWrongPlace) {
  for (uint64_t seed = 0; seed < 4; ++seed) {
    Random random(seed);
    std::vector<Pose> poses;
    for (double step = 0; poses.size() < 24;
         step += random.integer(0, 3) == 0 ? random.uniform(-30, 30) : 1)
      poses.push_back(stepInRoom(step));
    const std::vector<Shot> shots = shotsOf(furnishedRoom(), poses);
    const std::string letters = verdicts(tracked(shots, {GetParam()}, seed % 2 == 0), shots, 0.06);
    EXPECT_FALSE(mentions(letters, {"W"})) << letters;
  }
}

TEST_P(Tracking, ABareWallIsLostAndAPatternedOneIsFollowedByItsColours) {
  const std::vector<Pose> poses = sidewaysAlong({0, 0, 0}, {0.03, 0, 0.01}, {0.2, 1, 0}, 14);
  Shape wall{Shape::Kind::kBox, {0, 2, 0}, {20, 0.5, 20}, makeRgba(220, 210, 200)};
  const std::vector<Shot> bare = shotsOf({wall}, poses);
  EXPECT_EQ(verdicts(tracked(bare, {GetParam()}), bare), ".LLLLLLLLLLLLL");
  wall.tile_m = 0.31;
  const std::vector<Shot> patterned = shotsOf({wall}, poses);
  const Steps steps = tracked(patterned, {GetParam()});
  EXPECT_EQ(verdicts(steps, patterned), "..............");
  EXPECT_EQ(bitsOf(steps), bitsOf(tracked(patterned, {BackendKind::kCpu})));
  EXPECT_EQ(verdicts(tracked(patterned, {GetParam()}, false), patterned), ".LLLLLLLLLLLLL");
}

TEST_P(Tracking, ACorridorIsLostUnlessSomethingStandsInIt) {
  Scene corridor;
  for (const double side : {-1.0, 1.0}) {
    corridor.add({Shape::Kind::kBox, {side * 1.5, 0, 0}, {0.5, 60, 3}});
    corridor.add({Shape::Kind::kBox, {0, 0, side * 1.7}, {3, 60, 0.5}});
  }
  const std::vector<Pose> poses = sidewaysAlong({0.1, 0, 0.2}, {0, 0.06, 0}, {0.1, 1, -0.1}, 12);
  const std::vector<Shot> empty = shotsOf(corridor, poses);
  EXPECT_EQ(verdicts(tracked(empty, {GetParam()}), empty), ".LLLLLLLLLLL");
  corridor.add({Shape::Kind::kBox, {0.7, 3, -0.7}, {0.3, 0.3, 0.5}});
  const std::vector<Shot> furnished = shotsOf(corridor, poses);
  EXPECT_EQ(verdicts(tracked(furnished, {GetParam()}), furnished), "............");
}

TEST_P(Tracking, ALidarsOwnRingsDoNotHoldItStillInATunnel) {
  for (const double half_width_m : {1.5, 5.0}) {
    Scene tunnel;
    for (const double side : {-1.0, 1.0}) {
      tunnel.add({Shape::Kind::kBox, {0, side * (half_width_m + 0.5), 0}, {500, 0.5, 9}});
      tunnel.add({Shape::Kind::kBox, {0, 0, side * 2.3}, {500, 9, 0.5}});
    }
    Odometry odometry({GetParam()});
    for (int i = 0; i < 4; ++i) {
      std::vector<Float3> points_m;
      for (const Double3& point_m : sweepLidar(tunnel, shiftedBy({0.5 * i, 0, 0}), i, 500).points)
        points_m.push_back(point_m.as<float>());
      ScanFrame scan;
      scan.points_m = points_m.data();
      scan.count = points_m.size();
      EXPECT_EQ(odometry.track(scan, {}).is_lost, i > 0);
    }
  }
}

TEST_P(Tracking, MapsThatSpillGiveTheSameBits) {
  const Scratch scratch;
  const std::vector<Shot> shots = walkInRoom(4);
  const DownsampledFrame downsampled(shots[3].frame(), 80 * 60);
  Map map({0.01}, {.backend = GetParam(), .scratch = scratch.path()});
  map.integrate(framesOf(shots));
  const auto bits = [&] {
    const Pose guess = shiftedBy({0.01, -0.01, 0.01}) * shots[3].world_from_camera;
    return matrixText(
        alignFrom(downsampled, {&guess, 1}, {1000, 10, {}, true}, map).front().world_from_sensor);
  };
  const std::string resident = bits();
  map.flush();
  ASSERT_TRUE(map.hasSpilled());
  EXPECT_EQ(bits(), resident);
}

TEST(PathErrors, IgnoreARigidMotionOfTheWholePath) {
  Random random(1);
  const Pose moved = randomPose(random, 100);
  std::vector<Pose> given;
  std::vector<Pose> found;
  for (int i = 0; i < 400; ++i) {
    given.push_back(randomPose(random, 5));
    const double side = i % 2 == 0 ? 1 : -1;
    found.push_back(moved * given.back() *
                    Pose{smallRotation({0, 0.01 * side, 0}), {0.02 * side, 0, 0}});
  }
  const PathError error = errorBetween(found, given);
  EXPECT_NEAR(error.position_m, 0.02, 0.0003);
  EXPECT_NEAR(error.rotation_deg, 0.573, 0.005);
}

TEST(RepeatableQuaternions, GiveTheirOwnBitsAgain) {
  Random random(2);
  for (int i = 0; i < 20000; ++i) {
    const Pose given = randomPose(random, 1);
    const Pose once{repeatableQuaternionOf(given.rotation).rotation(), given.translation_m};
    const Mat3<double> twice = repeatableQuaternionOf(once.rotation).rotation();
    ASSERT_TRUE(twice.x == once.rotation.x && twice.y == once.rotation.y &&
                twice.z == once.rotation.z);
    ASSERT_LT(gapM(once, given), 1e-9);
  }
}

TEST(Sketches, HaveTheSameBitsOnEveryInstructionSet) {
  Random random(3);
  std::vector<float> depths_m(size_t{203} * 90);
  const float junk[] = {std::nanf(""), -1.0F, std::numeric_limits<float>::infinity(), 0};
  for (float& depth_m : depths_m)
    depth_m = random.integer(0, 20) == 0 ? junk[random.integer(0, 3)]
                                         : static_cast<float>(random.uniform(1, 1.07));
  DepthFrame frame;
  frame.depth = depths_m.data();
  frame.type = DepthType::kFloat32;
  frame.width = 203;
  frame.height = 90;
  frame.units_per_m = 1;
  frame.intrinsics = kHandCamera.intrinsics;
  for (const double pixels : {20000, 4500, 2000}) {
    std::set<std::string> results;
    for (const std::string& set : instructionSets()) {
      useInstructionSet(set);
      const DownsampledFrame downsampled(frame, pixels);
      ASSERT_FALSE(downsampled.empty());
      results.emplace(static_cast<const char*>(downsampled.image({}).depth),
                      downsampled.image({}).depthBytes());
    }
    useInstructionSet("");
    EXPECT_EQ(results.size(), 1U);
  }
}

}  // namespace
}  // namespace tsdf
