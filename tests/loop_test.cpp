// Loops: the true ones close, and places that only look alike stay apart.

#include <numbers>

#include "pipeline/demo/patterns.h"
#include "pipeline/demo/room.h"
#include "support/testing.h"
#include "support/tracked_paths.h"

namespace tsdf {
namespace {

using enum Shape::Kind;

/// A corridor whose bays of 3 m are exactly alike, with a door, a picture and a bin in each.
Scene corridorOfDoors() {
  Scene corridor = bareCorridor();
  for (int bay = 0; bay < 14; ++bay) {
    const double y = 3.0 * bay;
    corridor.add({kBox, {1, y, -0.2}, {0.08, 0.45, 1}, makeRgba(150, 100, 60), 0, 0, woodGrain});
    corridor.add({kBox, {-1, y + 1, 0.2}, {0.02, 0.3, 0.4}, makeRgba(70, 130, 150), 0, 0, poster});
    corridor.add({kBox, {-0.8, y + 2, -0.9}, {0.2, 0.2, 0.3}, makeRgba(66, 108, 160), 0, 0, plaid});
  }
  return corridor;
}

std::vector<Pose> downCorridor(double from_m, int steps) {
  return sidewaysAlong({0.1, from_m, 0.2}, {0, 0.2, 0}, {0.1, 1, -0.2}, steps);
}

TEST(Loops, ALapOfARoomClosesWithPhotosAndWithout) {
  const std::vector<Shot> shots = walkInRoom(96);
  for (const bool with_color : {true, false}) {
    const TrackedPath path = solvedPathOf(walkOf(shots, with_color));
    EXPECT_GE(path.loops, 1U);
    EXPECT_EQ(path.verdicts(0.012), std::string(shots.size(), '.'));
  }
}

TEST(Loops, StretchesThatWereTrackedApartAreJoinedWhereTheyMeet) {
  std::vector<Pose> poses(50);
  for (int i = 0; i < 50; ++i) poses[i] = stepInRoom(i < 20 ? i : 65.5 - i);
  const std::vector<Shot> shots = shotsOf(furnishedRoom(), poses);
  for (const bool with_color : {true, false})
    EXPECT_EQ(solvedPathOf(walkOf(shots, with_color)).verdicts(), std::string(poses.size(), '.'));
}

TEST(Loops, DoorsThatLookAlikeDoNotFoldACorridor) {
  const std::vector<Shot> shots = shotsOf(corridorOfDoors(), downCorridor(0, 70));
  for (const bool with_color : {true, false}) {
    const TrackedPath path = solvedPathOf(walkOf(shots, with_color));
    EXPECT_EQ(path.verdicts(0.15), std::string(shots.size(), '.'));
    EXPECT_EQ(path.loops, 0U);
  }
}

TEST(Loops, AStretchThatFitsAtSeveralDoorsIsJoinedAtNone) {
  std::vector<Pose> poses = downCorridor(0, 50);
  std::vector<Shot> shots = shotsOf(corridorOfDoors(), poses);
  for (int i = 0; i < 20; ++i) shots.push_back(wallShot(90));
  std::ranges::move(shotsOf(corridorOfDoors(), downCorridor(16, 12)), std::back_inserter(shots));
  EXPECT_EQ(solvedPathOf(walkOf(shots)).verdicts(0.15),
            std::string(50, '.') + std::string(32, 'L'));
}

TEST(Loops, RoomsThatLookAlikeStayApart) {
  // The camera passes over two equal rooms, which have no ceilings, and looks into each.
  std::vector<Shot> shots;
  for (int i = 0; i < 48; ++i) {
    const Pose pose = lookAt({0.15 * i - 1, -1.6, 3.2}, {0.15 * i - 1, 0.3, 0}, {0, 0, 1});
    Shot near = takeShot(furnishedRoom(), kHandCamera, pose, i);
    const Shot far =
        takeShot(furnishedRoom(), kHandCamera, shiftedBy({-4.8, 0, 0}) * pose, i + 100);
    for (size_t pixel = 0; pixel < near.depth_mm.pixels(); ++pixel) {
      const float depth_mm = far.depth_mm.valueAt(pixel);
      if (depth_mm == 0 ||
          (near.depth_mm.valueAt(pixel) > 0 && near.depth_mm.valueAt(pixel) < depth_mm))
        continue;
      near.depth_mm.setValue(pixel, depth_mm);
      near.color.data<Rgba>()[pixel] = far.color.data<Rgba>()[pixel];
    }
    shots.push_back(std::move(near));
  }
  const TrackedPath path = solvedPathOf(walkOf(shots));
  EXPECT_EQ(path.verdicts(0.1), std::string(shots.size(), '.'));
  EXPECT_EQ(path.loops, 0U);
}

/// A square block of 50 m with a street round it. Its four sides are exactly alike.
Scene blockOfEqualStreets() {
  Scene town{{kBox, {0, 0, -0.5}, {90, 90, 0.5}}};
  for (int side = 0; side < 4; ++side) {
    const double yaw = side * std::numbers::pi / 2;
    const Pose turn{Quaternion{std::cos(yaw / 2), {0, 0, std::sin(yaw / 2)}}.rotation(), {}};
    Random random(1);
    for (int plot = -3; plot <= 3; ++plot) {
      for (const double out_m : {13.0, 41.0}) {
        if (std::abs(plot) * 11 > out_m) continue;
        town.add({kBox,
                  turn * Double3{11.0 * plot, out_m + random.uniform(-1, 1), 4},
                  {random.uniform(3, 5), 4, random.uniform(2, 5)},
                  kUncoloredSurface,
                  yaw});
        town.add({kBox,
                  turn * Double3{11.0 * plot + random.uniform(-3, 3), (out_m + 27) / 2, 0.7},
                  {2, 0.9, 0.7},
                  kUncoloredSurface,
                  yaw});
      }
    }
  }
  return town;
}

TEST(Loops, ADriveRoundABlockClosesAtItsStartAndAtNoStreetThatLooksLikeIt) {
  std::vector<Pose> poses(76);
  for (size_t i = 0; i < poses.size(); ++i) {
    const double angle = 0.09 * static_cast<double>(i);
    const double yaw = angle + std::numbers::pi / 2;
    poses[i] = {Quaternion{std::cos(yaw / 2), {0, 0, std::sin(yaw / 2)}}.rotation(),
                {28 * std::cos(angle), 28 * std::sin(angle), 1.8}};
  }
  const TrackedPath path = solvedPathOf(driveThrough(blockOfEqualStreets(), poses, 300));
  EXPECT_EQ(path.loops, 1U);
  EXPECT_EQ(path.verdicts(0.15), std::string(poses.size(), '.'));
}

}  // namespace
}  // namespace tsdf
