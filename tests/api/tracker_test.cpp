#include "inputs.h"
#include "pipeline/demo/street.h"
#include "support/recordings.h"

namespace tsdf {
namespace {

Pose poseOf(const Alignment& found) {
  return Pose::fromRows({found.world_from_sensor.rows[0], 12});
}

std::vector<Float3> streetScan(const Pose& pose) {
  std::vector<Float3> points_m;
  for (const Double3& point_m : sweepLidar(street(), pose, 1, 400).points)
    points_m.push_back(point_m.as<float>());
  return points_m;
}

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

}  // namespace
}  // namespace tsdf
