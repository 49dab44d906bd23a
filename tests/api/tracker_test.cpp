#include "inputs.h"
#include "pipeline/demo/street.h"
#include "slam/field_alignment.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

Pose poseOf(const Alignment& found) {
  return Pose::fromRows({found.world_from_sensor.rows[0], 12});
}

std::vector<Float3> streetScan(const Pose& pose) { return scanOf(street(), pose, 1, 400); }

TSDF_ON_EACH_BACKEND(LibraryPoses);

TEST_P(LibraryPoses, AnImageIsAlignedFromAGuessOrSaidToBeLost) {
  std::vector<Shot> shots = walkInRoom(7);
  const Shot last = std::move(shots.back());
  shots.pop_back();
  const Volume volume = volumeOf(GetParam(), {0.03}, shots);
  DepthImage image = imageOf(last);
  image.world_from_camera = transformOf(shiftedBy({0.04, -0.03, 0.03}) * last.world_from_camera);
  const Alignment found = volume.align(image);
  EXPECT_FALSE(found.is_lost);
  EXPECT_GT(found.agreement, 0.9);
  EXPECT_LT(gapM(poseOf(found), last.world_from_camera), 0.01);
  EXPECT_EQ(matrixText(poseOf(found)),
            matrixText(poseOf(volumeOf(BackendKind::kCpu, {0.03}, shots).align(image))));

  image.world_from_camera = transformOf(shiftedBy({0, 0, 9}));
  EXPECT_TRUE(volume.align(image).is_lost);
  EXPECT_TRUE(volumeOf(GetParam(), {0.03}).align(image).is_lost);
  const Shot wall = wallShot();
  EXPECT_TRUE(volumeOf(GetParam(), kWallSettings, listOf(wallShot())).align(imageOf(wall)).is_lost);
}

TEST_P(LibraryPoses, ACloudIsAlignedAndTracked) {
  const Pose start = shiftedBy({0, 0, 1.8});
  const Pose next = shiftedBy({0.3, 0.1, 1.8});
  Volume volume = volumeOf(GetParam(), {0.4});
  Tracker tracker(GetParam());
  std::vector<Float3> points_m = streetScan(start);
  PointCloud cloud(&points_m[0].x, points_m.size());
  cloud.world_from_sensor = transformOf(start);
  volume.integrate(cloud);
  EXPECT_FALSE(tracker.track(cloud).is_lost);

  points_m = streetScan(next);
  cloud.points_m = &points_m[0].x;
  cloud.count = points_m.size();
  EXPECT_LT(gapM(poseOf(volume.align(cloud)), next), 0.03);
  std::vector<float> phases(cloud.count, 100);
  EXPECT_TRUE(mentions(errorOf([&] { tracker.track(cloud, phases.data()); }), {"phases", "100"}));
  EXPECT_LT(gapM(poseOf(tracker.track(cloud)), next), 0.03);
  const Shot wall = wallShot();
  EXPECT_TRUE(mentions(errorOf([&] { tracker.track(imageOf(wall)); }), {"together"}));
}

TEST_P(LibraryPoses, ATrackerFollowsACamera) {
  Tracker first(GetParam());
  Tracker tracker = std::move(first);
  const std::vector<Shot> shots = walkInRoom(8);
  for (const Shot& shot : shots) {
    DepthImage image = imageOf(shot);
    image.world_from_camera = transformOf(shots[0].world_from_camera);
    EXPECT_LT(gapM(poseOf(tracker.track(image)), shot.world_from_camera), 0.012);
  }
}

TEST_P(LibraryPoses, OdometryHoldsATrackerAlongABareCorridor) {
  const std::vector<Shot> shots =
      shotsOf(bareCorridor(), sidewaysAlong({0.1, 0, 0.2}, {0, 0.2, 0}, {0.1, 1, -0.1}, 10));
  Tracker alone(GetParam());
  Tracker guided(GetParam());
  for (size_t i = 0; i < shots.size(); ++i) {
    // The odometry has a world of its own, and slips to the side, which the walls correct.
    const Transform odometry = transformOf(shiftedBy({5 + 0.02 * static_cast<double>(i), 7, 0}) *
                                           shots[i].world_from_camera);
    const Alignment found = guided.track(imageOf(shots[i]), &odometry);
    EXPECT_FALSE(found.is_lost);
    EXPECT_LT(gapM(poseOf(found), shots[i].world_from_camera), 0.03);
    EXPECT_EQ(alone.track(imageOf(shots[i])).is_lost, i > 0);
  }
  Transform mirrored;
  mirrored.rows[0][0] = -1;
  EXPECT_TRUE(mentions(errorOf([&] { guided.track(imageOf(shots[0]), &mirrored); }), {"odometry"}));
}

TEST_P(LibraryPoses, AVolumeThatHasSpilledAlignsWithTheSameBits) {
  const Scratch scratch;
  const std::vector<Shot> shots = walkInRoom(4);
  Map map({0.01}, {.backend = GetParam(), .scratch = scratch.path()});
  map.integrate(framesOf(shots));
  DepthFrame frame = shots[3].frame();
  frame.world_from_camera = shiftedBy({0.01, -0.01, 0.01}) * frame.world_from_camera;
  const std::string resident = matrixText(alignToField(frame, map).world_from_sensor);
  map.flush();
  ASSERT_TRUE(map.hasSpilled());
  EXPECT_EQ(matrixText(alignToField(frame, map).world_from_sensor), resident);
}

}  // namespace
}  // namespace tsdf
