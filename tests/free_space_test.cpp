#include "support/live_scene.h"
#include "support/program.h"
#include "support/testing.h"

namespace tsdf {
namespace {

TSDF_ON_EACH_BACKEND(FreeSpace);

TEST_P(FreeSpace, AirIsFreeUpToTheRangeAndWhatIsHiddenIsUnknown) {
  const Shot shot = liveShot(liveScene(), 0);
  const std::vector<Float3> points_m = pointsOf(shot);
  DepthFrame image = shot.frame();
  ScanFrame scan = scanOf(points_m, shot.world_from_camera);
  image.range.max_m = scan.range.max_m = 2.5;
  for (const bool scans : {false, true}) {
    Map map(kLiveSettings, {GetParam()});
    scans ? map.integrate({&scan, 1}) : map.integrate({&image, 1});
    std::vector<Occupancy> states;
    for (const Clearance& answer : clearanceOf(map, {{0.5, 0.2, 0.4},
                                                     {2.2, -0.5, 0.8},
                                                     {1.23, 0.2, 0.48},
                                                     {2.2, 0.2, 0.55},
                                                     {2.8, -0.7, 0.8},
                                                     {-1, 0, 1}}))
      states.push_back(answer.state);
    using enum Occupancy;
    EXPECT_EQ(states, (std::vector{kFree, kFree, kOccupied, kUnknown, kUnknown, kUnknown}))
        << scans;
  }
}

TEST_P(FreeSpace, IsStillASumWhateverTheBatchesOrTheBackEnd) {
  const std::vector<Shot> shots =
      listOf(liveShot(liveScene(), 0), liveShot(liveScene(), 3), liveShot(liveScene(), 5));
  std::vector<DepthFrame> images = framesOf(shots);
  std::vector<std::vector<Float3>> points_m;
  std::vector<ScanFrame> scans;
  for (DepthFrame& image : images) image.range.max_m = 3;
  scans.reserve(shots.size());
  for (const Shot& shot : shots)
    scans.push_back(scanOf(points_m.emplace_back(pointsOf(shot)), shot.world_from_camera));
  for (const CloudMethod method : {CloudMethod::kSurface, CloudMethod::kRay}) {
    VolumeSettings settings = kLiveSettings;
    settings.cloud_method = method;
    SparseVolume expected = emptyVolume(BackendKind::kCpu, settings, {1});
    expected.integrate(std::span<const ScanFrame>(scans).subspan(1));
    expected.integrate(std::span<const DepthFrame>(images).subspan(1));
    SparseVolume volume = emptyVolume(GetParam(), settings, {0, 16});
    volume.integrate(images);
    volume.integrate(scans);
    volume.integrate({images.data(), 1}, Pass::kRemove);
    volume.integrate({scans.data(), 1}, Pass::kRemove);
    EXPECT_EQ(digestsOf(volume), digestsOf(expected));
  }
}

TEST(FreeSpaceFiles, AreResumedAndMixWithNoOthers) {
  const Scratch scratch;
  const Path room = sourcePath("data/room");
  const Outcome whole = run(room, "--voxel", "0.1", "--free-space", "--json");
  ASSERT_EQ(
      run(room, "--voxel", "0.1", "--free-space", "--frames", ":4", "--volume", scratch / "a.tsdf")
          .status,
      0);
  EXPECT_EQ(run(room, "--resume", scratch / "a.tsdf", "--frames", "4:", "--json").digest(),
            whole.digest());
  EXPECT_NE(run(room, "--voxel", "0.1", "--volume", scratch / "b.tsdf", "--json").digest(),
            whole.digest());
  EXPECT_TRUE(
      refused(run("merge", scratch / "a.tsdf", scratch / "b.tsdf", "-o", scratch / "c.tsdf"),
              {"--free-space"}));
  EXPECT_TRUE(refused(run(room, "--free-space", "--carve"), {"Leave out --carve"}));
}

}  // namespace
}  // namespace tsdf
