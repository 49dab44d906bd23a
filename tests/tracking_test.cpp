// Tracking a whole recording, and live: how well, with which bits, and when it must give up.

#include "base/parallel.h"
#include "pipeline/demo/patterns.h"
#include "pipeline/demo/room.h"
#include "support/testing.h"
#include "support/tracked_paths.h"
#include "volume/cpu/instruction_sets.h"

namespace tsdf {
namespace {

class Tracking : public testing::TestWithParam<std::string> {
 protected:
  static bool isLive() { return GetParam() == "live"; }
  static TrackedPath tracked(const Walk& walk) {
    return isLive() ? livePathOf(walk) : solvedPathOf(walk);
  }
  static std::string verdicts(const std::vector<Shot>& shots, bool with_color = true,
                              double most_m = 0.03) {
    return tracked(walkOf(shots, with_color)).verdicts(most_m);
  }
};
INSTANTIATE_TEST_SUITE_P(, Tracking, testing::Values("whole", "live"),
                         [](const auto& way) { return way.param; });

TEST_P(Tracking, FollowsACameraWithTheSameBitsOnAnyThreadsAndInstructionSet) {
  const std::vector<Shot> shots = walkInRoom(20);
  const TrackedPath path = tracked(walkOf(shots));
  EXPECT_EQ(path.verdicts(0.012), std::string(20, '.'));
  for (const int threads : {1, 5})
    withThreads(threads, [&] { EXPECT_EQ(tracked(walkOf(shots)).bits(), path.bits()); });
  useInstructionSet(instructionSets().back());
  EXPECT_EQ(tracked(walkOf(shots)).bits(), path.bits());
  useInstructionSet("");
}

TEST(TrackingOnDisk, GivesTheSameBits) {
  const Walk walk = walkOf(walkInRoom(10));
  EXPECT_EQ(solvedPathOf(walk, kMegabyte).bits(), solvedPathOf(walk).bits());
}

TEST_P(Tracking, APhotoThatRepeatsTheLastOneIsNotUsed) {
  std::vector<Shot> shots = walkInRoom(14);
  for (size_t i = 1; i < shots.size(); i += 2) shots[i].color.copyFrom(shots[i - 1].color);
  EXPECT_EQ(verdicts(shots, true, 0.012), std::string(14, '.'));
}

TEST_P(Tracking, NeedsNoOptionForAFigurineOrFarFromTheOrigin) {
  const std::vector<Shot> shots = walkInRoom(12);
  for (const double scale : {0.05, 20.0}) {
    Walk walk;
    for (const Shot& shot : shots) {
      DepthFrame frame = shot.frame();
      frame.units_per_m /= scale;
      walk.frames.push_back(slamFrameOf(frame, photoIn(frame)));
      const auto& [rotation, place_m] = shot.world_from_camera;
      walk.truth.push_back({rotation, place_m * scale + Double3{494428.61, 4877455.58, 131.57}});
    }
    const TrackedPath path = tracked(walk);
    for (size_t i = 0; i < shots.size(); ++i)
      EXPECT_LT(length(path.poses[i].value_or(Pose{}).translation_m - walk.truth[i].translation_m),
                0.01 * scale);
  }
}

TEST_P(Tracking, ACoveredLensLosesOnlyItsOwnFrames) {
  std::vector<Shot> shots = walkInRoom(24);
  for (const int i : {0, 8, 9, 10}) paint(shots[i], 0, 0, 160, 120, 0);
  // A hand just before the lens is a small flat wall.
  for (const int i : {16, 17}) paint(shots[i], 0, 0, 160, 120, 90);
  for (const bool with_color : {true, false})
    EXPECT_EQ(verdicts(shots, with_color), "L.......LLL.....LL......");
}

TEST_P(Tracking, AFirstFrameThatShowsLittleAndCracksInTheDepthLoseNoOthers) {
  std::vector<Shot> shots = walkInRoom(12);
  paint(shots[0], 0, 0, 160, 120, 200);
  for (Shot& shot : shots) {
    for (int line = 2; line < 120; line += 5) paint(shot, 0, line, 160, line + 1, 0);
    for (int line = 3; line < 160; line += 7) paint(shot, line, 0, line + 1, 120, 0);
  }
  EXPECT_EQ(verdicts(shots, false).substr(1), "...........");
}

TEST_P(Tracking, APersonWhoCrossesTheViewNeitherLosesFramesNorBendsThePath) {
  const std::vector<Shot> shots = walkPastPerson();
  for (const bool with_color : {true, false})
    EXPECT_EQ(verdicts(shots, with_color, 0.02), std::string(shots.size(), '.'));
}

TEST_P(Tracking, AfterAJumpItFindsAKnownPlaceOrStaysLost) {
  std::vector<Pose> poses;
  for (const auto& [first, end] : {std::pair(0, 24), {3, 8}, {60, 64}, {15, 19}}) {
    for (int step = first; step < end; ++step)
      poses.push_back(stepInRoom(step + (poses.size() < 24 ? 0 : 0.4)));
  }
  const std::vector<Shot> shots = shotsOf(furnishedRoom(), poses);
  for (const bool with_color : {true, false}) {
    const std::string letters = verdicts(shots, with_color);
    EXPECT_EQ(letters.substr(0, 29) + letters.substr(33), std::string(33, '.'));
    EXPECT_FALSE(mentions(letters, {"W"})) << letters;
  }
}

TEST_P(Tracking, RandomJumpsNeverEndInAWrongPlace) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Random random(seed);
    std::vector<Pose> poses;
    for (double step = 0; poses.size() < 24;
         step += random.integer(0, 3) == 0 ? random.uniform(-30, 30) : 1)
      poses.push_back(stepInRoom(step));
    const std::string letters = verdicts(shotsOf(furnishedRoom(), poses), seed % 2 == 0, 0.06);
    EXPECT_FALSE(mentions(letters, {"W"})) << seed << " " << letters;
  }
}

TEST_P(Tracking, ABareWallIsLostAndAPatternedOneIsFollowedByItsColours) {
  const std::vector<Pose> poses = sidewaysAlong({0, 0, 0}, {0.03, 0, 0.01}, {0.2, 1, 0}, 14);
  Shape wall{Shape::Kind::kBox, {0, 2, 0}, {20, 0.5, 20}, makeRgba(220, 210, 200)};
  EXPECT_EQ(verdicts(shotsOf({wall}, poses)), ".LLLLLLLLLLLLL");
  wall.tile_m = 0.31;
  const std::vector<Shot> patterned = shotsOf({wall}, poses);
  EXPECT_EQ(verdicts(patterned), "..............");
  EXPECT_EQ(verdicts(patterned, false), ".LLLLLLLLLLLLL");
}

TEST_P(Tracking, ACorridorIsLostUnlessSomethingStandsInIt) {
  Scene corridor = bareCorridor();
  const std::vector<Pose> poses = sidewaysAlong({0.1, 0, 0.2}, {0, 0.06, 0}, {0.1, 1, -0.1}, 12);
  EXPECT_EQ(verdicts(shotsOf(corridor, poses)), ".LLLLLLLLLLL");
  corridor.add({Shape::Kind::kBox, {0.7, 3, -0.7}, {0.3, 0.3, 0.5}});
  EXPECT_EQ(verdicts(shotsOf(corridor, poses)), "............");
}

TEST_P(Tracking, ALidarsOwnRingsDoNotHoldItStillInATunnel) {
  for (const double half_width_m : {1.5, 5.0}) {
    Scene tunnel;
    for (const double side : {-1.0, 1.0}) {
      tunnel.add({Shape::Kind::kBox, {0, side * (half_width_m + 0.5), 0}, {500, 0.5, 9}});
      tunnel.add({Shape::Kind::kBox, {0, 0, side * 2.3}, {500, 9, 0.5}});
    }
    const std::vector poses{Pose{}, shiftedBy({0.5, 0, 0}), shiftedBy({1, 0, 0}),
                            shiftedBy({1.5, 0, 0})};
    EXPECT_EQ(tracked(driveThrough(tunnel, poses, 500)).verdicts(), ".LLL");
  }
}

}  // namespace
}  // namespace tsdf
